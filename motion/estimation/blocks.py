"""Groups steps into blocks and sums each one up."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from motion.estimation import tracking
from motion.estimation.labels import SLOWEST, name_camera
from motion.estimation.steps import Step
from motion.records import FIELD_SHAPE, PATCHES, SERIES, Block, Region

_SHORTEST_S = 1.0
_SHORTEST_GOPS_S = 1.5  # shorter GOPs are merged
_USUAL_S = 3.0
_LONGEST_S = 4.0
_CHANGE = 0.55  # a clear move that starts or stops scores 0.76, and one that reverses twice that
_MOST_REGIONS = 6
_FASTEST = 30.0  # frames a second; what the stored format holds


def group_steps(steps: Iterable[Step]) -> Iterator[list[Step]]:
    """Blocks end at cuts, where the camera changes its move, at key frames, or else after a few seconds."""
    waiting: list[Step] = []
    for step in steps:
        if waiting and (step.cut or step.start_s - waiting[-1].end_s > 1e-4):
            while waiting:
                yield _take_block(waiting)
        waiting.append(step)
        if step.end_s - waiting[0].start_s >= _LONGEST_S + _SHORTEST_S:
            yield _take_block(waiting)
    while waiting:
        yield _take_block(waiting)


def _take_block(waiting: list[Step]) -> list[Step]:
    offsets_s = np.array([step.start_s for step in waiting]) - waiting[0].start_s
    total_s = waiting[-1].end_s - waiting[0].start_s
    allowed = (offsets_s >= _SHORTEST_S - 1e-3) & (offsets_s <= min(_LONGEST_S, total_s - _SHORTEST_S) + 1e-3)
    keys = np.flatnonzero(allowed & (offsets_s >= _SHORTEST_GOPS_S) & [step.key for step in waiting])
    count = len(waiting)
    if len(keys):
        count = int(keys[0])
    elif total_s > _LONGEST_S + 1e-3:
        count = max(1, int(np.where(allowed, np.abs(offsets_s - _USUAL_S), np.inf).argmin()))
    # A change just after the natural end would fall where the next block cannot be divided.
    reach_s = (offsets_s[count] if count < len(waiting) else total_s) + _SHORTEST_S
    changes = _camera_changes(waiting, offsets_s)
    for index in np.flatnonzero(allowed & (offsets_s < reach_s) & (changes >= _CHANGE)):
        if changes[index] >= changes[np.abs(offsets_s - offsets_s[index]) < _SHORTEST_S / 2].max():
            count = int(index)
            break
    block = waiting[:count]
    del waiting[:count]
    return block


def _camera_changes(steps: Sequence[Step], offsets_s: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each step, how much the camera's move in the second after its start differs from the one before."""
    rates, durations_s = _rates(steps)
    known_rates = np.nan_to_num(rates)
    strengths = np.tanh(known_rates / np.maximum(2 * SLOWEST, np.quantile(np.abs(known_rates), 0.9, axis=0)))
    weights = durations_s * ~np.isnan(rates[:, 0])
    ahead_s = offsets_s - offsets_s[:, None]
    after = ((ahead_s >= 0) & (ahead_s < _SHORTEST_S)) * weights
    before = ((ahead_s < 0) & (ahead_s >= -_SHORTEST_S)) * weights
    means = [side @ strengths / np.maximum(side.sum(1, keepdims=True), 1e-9) for side in (before, after)]
    known = np.minimum(before.sum(1), after.sum(1)) >= _SHORTEST_S / 2
    return np.asarray(np.abs(means[1] - means[0]).max(1) * known)


def _rates(steps: Sequence[Step]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    rates = np.array([step.camera or (np.nan,) * 4 for step in steps])
    return rates, np.array([step.end_s - step.start_s for step in steps])


def summarise(steps: Sequence[Step]) -> Block:
    start_s, end_s = steps[0].start_s, steps[-1].end_s
    rates, durations_s = _rates(steps)
    shares = np.array([step.movement.moving.mean() if step.movement else 0.0 for step in steps])
    series = np.zeros(len(steps), SERIES)
    series["offset_s"] = [step.start_s - start_s for step in steps]
    series["camera"], series["activity"] = rates.round(3).clip(-6e4, 6e4), shares
    rows = [
        (
            index,
            np.multiply(patch.box, 255).round(),
            np.clip([patch.velocity.real, patch.velocity.imag], -_FASTEST, _FASTEST),
        )
        for index, step in enumerate(steps)
        if step.movement
        for patch in step.movement.patches
    ]
    measured_s = sum(step.end_s - step.start_s for step in steps if step.movement)
    activity = round(float(durations_s @ shares / max(measured_s, 1e-9)), 4)
    camera = name_camera(rates, durations_s)
    block = Block(
        start_s, end_s, steps[0].cut, camera, (), activity, _field(steps), series, np.array(rows, PATCHES)
    )
    return dataclasses.replace(block, regions=_regions(block))


def _regions(block: Block) -> tuple[Region, ...]:
    regions = []
    for trail in tracking.main_trails(block)[:_MOST_REGIONS]:
        velocity = complex(tracking.moves(trail).sum()) / tracking.seen_s(trail)
        left, top, right, bottom = (round(edge, 3) for edge in tracking.swept(trail))
        regions.append(
            Region((left, top, right, bottom), round(velocity.real, 3) + 0.0, round(velocity.imag, 3) + 0.0)
        )
    return tuple(regions)


def _field(steps: Sequence[Step]) -> NDArray[np.int8]:
    measured = [(step.movement, step.end_s - step.start_s) for step in steps if step.movement]
    if not measured:
        return np.zeros(FIELD_SHAPE, np.int8)
    weights = [duration_s for _, duration_s in measured]
    velocity = np.average([movement.velocity for movement, _ in measured], 0, weights)
    share = np.average([movement.moving for movement, _ in measured], 0, weights)
    field = cv2.resize(
        np.dstack([velocity.real, velocity.imag, share]), FIELD_SHAPE[1::-1], interpolation=cv2.INTER_AREA
    )
    field[..., :2] = np.sign(field[..., :2]) * np.sqrt(np.abs(field[..., :2]))
    return np.asarray((127 * field).round().clip(-127, 127), np.int8)
