"""Measures motion about ten times a second. Steps tile the readable part of a chunk."""

import dataclasses
import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from motion.chunks import Chunk
from motion.decoding.decoder import Shown
from motion.decoding.render import Pixels
from motion.estimation.camera import Warp, fit_camera
from motion.estimation.corners import detail, match_corners
from motion.estimation.labels import SLOWEST
from motion.estimation.objects import Movement, find_movement
from motion.estimation.samples import LONGEST_ANCHOR_GAP_S, Sample
from motion.estimation.thumbnails import inside_bars
from motion.estimation.vectors import Grid, Reencoder
from motion.records import MediaInfo

_SHORTEST_S = 0.095
_LONGEST_S = 1.0
_ALIKE_SHARE = 0.7
_MEMORY_S = 0.5  # how long the camera's last measured motion is expected to go on
_BLANK_SHARE, _BLANK_LEVELS = 0.6, 1.5


@dataclass(frozen=True)
class Step:
    start_s: float
    end_s: float
    key: bool = False  # starts on a key frame
    cut: bool = False  # starts a shot
    camera: tuple[float, float, float, float] | None = None  # pan, tilt, zoom, roll
    sure: bool = False  # the camera's fit needs no support from the steps around it
    movement: Movement | None = None
    shown: Shown | None = None


def measure_steps(
    samples: Iterable[Sample], info: MediaInfo, chunk: Chunk, missing_s: list[tuple[float, float]]
) -> Iterator[Step]:
    """Steps clipped to the chunk, with a frame that is held for long divided into several.

    `missing_s` is the decoder's growing list of lost ranges.
    """
    cut = False
    for step in _without_strays(_Stepper(info, chunk).steps(samples, missing_s)):
        cut = cut or (step.cut and step.start_s >= chunk.start_s)
        start_s, end_s = max(step.start_s, chunk.start_s), min(step.end_s, chunk.end_s)
        if end_s - start_s < 1e-5:
            continue
        parts = math.ceil((end_s - start_s) / _LONGEST_S)
        for part in range(parts):
            yield dataclasses.replace(
                step,
                start_s=round(start_s + (end_s - start_s) * part / parts, 6),
                end_s=round(start_s + (end_s - start_s) * (part + 1) / parts, 6),
                key=step.key and not part,
                cut=cut,
            )
            cut = False


def _without_strays(steps: Iterable[Step]) -> Iterator[Step]:
    """Drop a doubtful fit unless at least two of the four steps around it found much the same."""
    window: deque[Step | None] = deque([None] * 4, maxlen=5)
    for newest in chain(steps, [None, None]):
        window.append(newest)
        if (step := window[2]) is None:
            continue
        if step.camera and not step.sure:
            others = [other.camera for other in window if other and other.camera and other is not step]
            own = np.array(step.camera) / SLOWEST
            apart = np.abs(np.reshape(others, (-1, 4)) / SLOWEST - own).max(1)
            if np.count_nonzero(apart <= 1.5 + _ALIKE_SHARE * np.abs(own).max()) < 2:
                step = dataclasses.replace(step, camera=None)
        yield step


class _Stepper:
    def __init__(self, info: MediaInfo, chunk: Chunk) -> None:
        self._info, self._chunk = info, chunk
        self._latest: tuple[Step, Warp] | None = None
        self._reencoder = Reencoder(info)
        self._detail: tuple[Sample, Pixels] | None = None

    def steps(self, samples: Iterable[Sample], missing_s: list[tuple[float, float]]) -> Iterator[Step]:
        run: list[Sample] = []
        for sample in samples:
            if not run:
                if sample.after_loss_s is None and sample.time_s - self._chunk.start_s < _LONGEST_S:
                    yield Step(self._chunk.start_s, sample.time_s)
            elif sample.after_loss_s is not None:
                yield from self._close(run, sample.after_loss_s)
                yield Step(sample.time_s, sample.time_s, cut=sample.cut_s is not None)
            elif sample.cut_s is not None:
                yield from self._close(run, sample.cut_s)
                yield Step(sample.cut_s, sample.time_s, cut=True)
            else:
                run.append(sample)
                if not _is_complete(run):
                    continue
                yield self._measure(run)
            run = [sample]
        if run:
            lost_s = [start_s for start_s, _ in missing_s if start_s > run[-1].time_s]
            yield from self._close(run, min([self._chunk.end_s, *lost_s]))

    def _close(self, run: list[Sample], end_s: float) -> Iterator[Step]:
        """The last steps of a shot, whose final frame stays on screen until `end_s`."""
        if len(run) > 1:
            yield self._measure(run)
        self._latest = None
        held = [run[-1], dataclasses.replace(run[-1], time_s=end_s, grid=None)]
        is_still = end_s - run[-1].time_s > 2 * LONGEST_ANCHOR_GAP_S
        yield self._measure(held) if is_still else Step(run[-1].time_s, end_s, shown=run[-1].shown)

    def _expected(self, step: Step) -> Warp | None:
        if self._latest is None or step.start_s - self._latest[0].end_s > _MEMORY_S:
            return None
        earlier, warp = self._latest
        ratio = (step.end_s - step.start_s) / (earlier.end_s - earlier.start_s)
        return Warp(warp.shift * ratio, warp.turn * ratio)

    def _measure(self, run: list[Sample]) -> Step:
        first, last = run[0], run[-1]
        shown = next((sample.shown for sample in run[:-1] if sample.shown), None)
        step = Step(first.time_s, last.time_s, key=first.key, shown=shown)
        if last.time_s <= self._chunk.start_s or first.time_s >= self._chunk.end_s:
            return step
        grid = _summed_grid(run)
        if grid is None:
            grid = self._reencoder.grid(first.thumbnail, last.thumbnail)
        if grid is None:
            grid = np.full(last.cells.shape, np.nan, np.complex64)
        before = self._detail[1] if self._detail and self._detail[0] is first else detail(first.thumbnail)
        self._detail = (last, detail(last.thumbnail))
        inside = inside_bars(last.cells)
        matches = match_corners(before, self._detail[1], grid, *inside)
        warp = fit_camera(matches, *inside, self._expected(step))
        if warp:
            self._latest = (step, warp)
        # Against a blank background the camera is unknown, but what crosses it can still be followed.
        if warp is None and not _is_mostly_unchanged(first, last):
            return step
        height, width = last.thumbnail.shape
        duration_s = last.time_s - first.time_s
        movement = find_movement(
            first.thumbnail, last.thumbnail, grid, matches, warp or Warp(0, 0), duration_s
        )
        return dataclasses.replace(
            step,
            camera=warp.rates(width, height, duration_s) if warp else None,
            sure=bool(warp and warp.sure),
            movement=movement,
        )


def _is_mostly_unchanged(first: Sample, last: Sample) -> bool:
    gain = np.median((last.cells + 1) / (first.cells + 1))
    return bool(np.quantile(np.abs(last.cells - gain * first.cells), _BLANK_SHARE) <= _BLANK_LEVELS)


def _is_complete(run: list[Sample]) -> bool:
    duration_s = run[-1].time_s - run[0].time_s
    starts_gop = run[-1].key and not any(sample.key for sample in run[:-1])
    return starts_gop or duration_s >= (_SHORTEST_S if run[-1].anchor else LONGEST_ANCHOR_GAP_S)


def _summed_grid(run: list[Sample]) -> Grid | None:
    """The file's own vectors over the run, scaled up for any frames that gave a cell none."""
    usable = [
        (sample.grid, sample.time_s - sample.grid_from_s)
        for sample in run[1:]
        if sample.grid is not None and sample.grid_from_s >= run[0].time_s
    ]
    duration_s = run[-1].time_s - run[0].time_s
    if len(usable) < 2:
        return usable[0][0] * np.float32(duration_s / usable[0][1]) if usable else None
    grids = np.array([grid for grid, _ in usable])
    known = ~np.isnan(grids)
    covered_s = np.tensordot(np.array([span_s for _, span_s in usable], np.float32), known, 1)
    total = np.where(known, grids, 0).sum(0) * (duration_s / np.maximum(covered_s, 1e-6))
    return np.where(covered_s > 0, total, np.nan).astype(np.complex64)
