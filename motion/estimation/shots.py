"""Finds hard cuts, to the frame, whether or not the encoder put a key frame there."""

import dataclasses
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, pairwise

import cv2
import numpy as np

from motion.chunks import CONTEXT_S
from motion.decoding.render import Pixels
from motion.estimation.corners import Points, detail, find_corners, follow
from motion.estimation.samples import Sample
from motion.estimation.thumbnails import Cells, inside_bars

# Given two samples' times, the times and cells of the frames between them that were not decoded.
Between = Callable[[float, float], list[tuple[float, Cells]]]

_FAINTEST_LEVELS = 1.5  # mean change in grey levels below which a frame is not looked at further
_SMALLEST_CHANGE = 0.3  # relative to the pictures' contrast
_SPIKE = 1.5  # how far a cut stands out from the changes around it
_FLASH_S = 0.25
_SAME_SCENE_SHARE = 0.3


def mark_cuts(samples: Iterable[Sample], between: Between) -> Iterator[Sample]:
    """The same samples, with `cut_s` set on the first one of each new shot."""
    past: deque[tuple[Sample, float]] = deque()
    ahead: deque[tuple[Sample, float]] = deque()
    previous = None
    for newest in chain(samples, [None]):
        if newest is not None:
            ahead.append((newest, _levels(previous.cells, newest.cells) if previous else 0.0))
            previous = newest
        while ahead and (newest is None or newest.time_s - ahead[0][0].time_s >= CONTEXT_S):
            sample, levels = ahead.popleft()
            while len(past) > 1 and sample.time_s - past[0][0].time_s > CONTEXT_S:
                past.popleft()
            if levels > _FAINTEST_LEVELS and _is_cut(sample, levels, past, ahead):
                yield dataclasses.replace(sample, cut_s=_first_frame_s(past[-1][0], sample, between))
            else:
                yield sample
            past.append((sample, levels))


def _levels(before: Cells, after: Cells) -> float:
    return float(cv2.norm(before, after, cv2.NORM_L1)) / before.size


def _is_cut(
    sample: Sample, levels: float, past: deque[tuple[Sample, float]], ahead: deque[tuple[Sample, float]]
) -> bool:
    sides = [
        [change for other, change in side if abs(other.time_s - sample.time_s) <= CONTEXT_S]
        for side in (past, ahead)
    ]
    if not _stands_out(levels, sides[0], sides[1]):
        return False
    before = past[-1][0]
    rows, columns = inside_bars(np.maximum(before.cells, sample.cells))
    old, new = before.cells[rows, columns], sample.cells[rows, columns]
    contrast = (np.abs(old - old.mean()).mean() + np.abs(new - new.mean()).mean()) / 2
    if _levels(old, new) < _SMALLEST_CHANGE * (contrast + 8):
        return False
    near = [other for other, _ in chain(past, ahead) if abs(other.time_s - sample.time_s) <= _FLASH_S]
    returns = any(
        _levels(other.cells, (before if other.time_s > sample.time_s else sample).cells) < 0.4 * levels
        for other in near
    )
    return not returns and not _same_scene(before.thumbnail, sample.thumbnail, rows, columns)


def _stands_out(levels: float, earlier: list[float], later: list[float]) -> bool:
    around = sorted(earlier + later)
    others = around[: -2 if len(around) > 4 else -1]  # the largest may be a short shot's other cuts
    if not others or levels >= _SPIKE * others[-1]:
        return True
    # Violent motion builds up and dies down; it does not border on calm without a cut.
    return levels >= 0.8 * others[-1] and any(
        len(side) > 2 and levels > 4 * max(side) for side in (earlier, later)
    )


def _same_scene(before: Pixels, after: Pixels, rows: slice, columns: slice) -> bool:
    """Whether enough corners can be followed there and back, as after a jolt or a change of light."""
    corners = [(find_corners(detail(a), rows, columns), a, b) for a, b in ((before, after), (after, before))]
    points, source, target = max(corners, key=lambda entry: len(entry[0]))
    if len(points) < 8:
        return False
    gain = source.std() / max(float(target.std()), 1.0)
    relit = np.clip((target - target.mean()) * gain + source.mean(), 0, 255).astype(np.uint8)
    tries = ((source, target), (detail(source), detail(relit)))
    return any(_share_followed(a, b, points) >= _SAME_SCENE_SHARE for a, b in tries)


def _share_followed(source: Pixels, target: Pixels, points: Points) -> float:
    there = np.nan_to_num(follow(source, target, points, points, levels=3)[0])
    return float((np.abs(follow(target, source, there, there, levels=3)[0] - points) < 0.7).mean())


def _first_frame_s(before: Sample, after: Sample, between: Between) -> float:
    frames = [
        (before.time_s, before.cells),
        *between(before.time_s, after.time_s),
        (after.time_s, after.cells),
    ]
    return max(pairwise(frames), key=lambda pair: _levels(pair[0][1], pair[1][1]))[1][0]
