"""Finds movements that go there and back again in the trail of one thing."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from motion.estimation.tracking import Trail, moves

_SHORTEST_STROKE = 0.012  # of the frame
_TWITCH_SHARE = 0.25  # of a typical stroke; a smaller reversal does not end a stroke
_LENGTH_RATIO = 3.0  # how far the strokes of one set may differ from its mean
_DURATION_RATIO = 3.0
_DIRECT_SHARE = 0.7
_SHORTEST_PERIOD_S = 0.35  # steps are too long to follow anything quicker


@dataclass(frozen=True)
class _Stroke:
    start_s: float
    end_s: float
    length: float
    path: float  # the distance covered, with all detours


def find_cycles(trail: Trail) -> Iterator[tuple[list[tuple[float, float]], bool]]:
    """Each set of cycles, as their start and end times, and whether they run up and down."""
    steps = moves(trail)
    # Velocity along the line of the swing changes sign; a steady drift across it does not.
    axis = np.exp(0.5j * np.angle(((steps - steps.mean()) ** 2).sum()))
    strokes = _strokes(trail, (steps / axis).real, np.abs(steps))
    vertical = bool(abs(axis.imag) > abs(axis.real))
    first = 0
    while first < len(strokes):
        end = _end_of_set(strokes, first)
        run = strokes[first:end]
        if len(run) >= 4 and _is_regular(run):
            pairs = zip(run[::2], run[1::2], strict=False)
            yield [(there.start_s, back.end_s) for there, back in pairs], vertical
        first = end if len(run) >= 4 else first + 1


def _is_regular(run: list[_Stroke]) -> bool:
    """Whether this is more than wandering. A short set has to be more even than a long one."""
    lengths = np.array([stroke.length for stroke in run])
    periods_s = np.array([back.end_s - there.start_s for there, back in pairwise(run)])
    if periods_s.mean() < _SHORTEST_PERIOD_S:
        return False
    allowed = min(0.5, 0.1 + 0.05 * len(run))
    direct = lengths.sum() >= _DIRECT_SHARE * sum(stroke.path for stroke in run)
    return bool(
        direct and lengths.std() <= allowed * lengths.mean() and periods_s.std() <= allowed * periods_s.mean()
    )


def _strokes(trail: Trail, along: NDArray[np.float64], distances: NDArray[np.float64]) -> list[_Stroke]:
    """Stretches in one direction, each the reverse of the one before."""
    runs = np.abs(np.add.reduceat(along, np.flatnonzero(np.diff(along > 0, prepend=along[0] <= 0))))
    runs.sort()
    typical = runs[np.searchsorted(runs.cumsum(), runs.sum() / 2)]
    least = max(_SHORTEST_STROKE, _TWITCH_SHARE * typical)
    places = [0.0, *along.cumsum().tolist()]
    turns: list[int] = []
    low = high = sign = 0
    for index, place in enumerate(places):
        low, high = index if place < places[low] else low, index if place > places[high] else high
        if sign <= 0 and place - places[low] >= least:
            turns.append(low)
            sign, high = 1, index
        elif sign >= 0 and places[high] - place >= least:
            turns.append(high)
            sign, low = -1, index
    turns.append(high if sign > 0 else low)
    return [
        _Stroke(
            trail[start].start_s,
            trail[end - 1].end_s,
            abs(places[end] - places[start]),
            distances[start:end].sum(),
        )
        for start, end in pairwise(turns)
    ]


def _end_of_set(strokes: list[_Stroke], first: int) -> int:
    """The index of the first stroke that is unlike those from `first` on."""
    length = duration_s = 0.0
    for count in range(len(strokes) - first):
        stroke = strokes[first + count]
        if count and not (
            1 / _LENGTH_RATIO < stroke.length * count / length < _LENGTH_RATIO
            and 1 / _DURATION_RATIO < (stroke.end_s - stroke.start_s) * count / duration_s < _DURATION_RATIO
        ):
            return first + count
        length, duration_s = length + stroke.length, duration_s + stroke.end_s - stroke.start_s
    return len(strokes)
