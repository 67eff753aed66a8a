"""Links the moving patches of successive steps into the paths of things."""

import statistics
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from motion.records import Block, Box, area

PAUSE_S = 0.5
_REACH = 0.03  # how far outside its last box, as a share of the frame, a thing is looked for
_OPPOSED_SPEED = 0.03


@dataclass(frozen=True)
class Observation:
    start_s: float
    end_s: float
    box: Box
    velocity: complex

    @property
    def area(self) -> float:
        return area(self.box)


Trail = list[Observation]


def observations(block: Block) -> Iterator[Observation]:
    edges_s = [block.start_s + offset_s for offset_s in block.series["offset_s"].tolist()] + [block.end_s]
    boxes, velocities = (block.patches["box"] / 255).tolist(), block.patches["velocity"].tolist()
    for step, box, velocity in zip(block.patches["step"].tolist(), boxes, velocities, strict=True):
        yield Observation(edges_s[step], edges_s[step + 1], tuple(box), complex(*velocity))


def link(seen: Iterable[Observation], pause_s: float) -> list[Trail]:
    """Trails from observations in order of time. A trail ends once it has been unseen for `pause_s`."""
    trails: list[Trail] = []
    live: list[Trail] = []
    for observation in seen:
        live = [trail for trail in live if observation.start_s - trail[-1].end_s <= pause_s]
        fits = [(fit, index) for index, trail in enumerate(live) if (fit := _fit(trail, observation)) > 0]
        if not fits:
            trails.append([observation])
            live.append(trails[-1])
            continue
        trail = live[max(fits)[1]]
        if trail[-1].start_s == observation.start_s:  # another part of the same thing
            trail[-1] = _merged(trail[-1], observation)
        else:
            trail.append(observation)
    return [trail for trail in trails if _is_real(trail)]


def main_trails(block: Block) -> list[Trail]:
    """The trails within one block, the most prominent first."""
    return sorted(link(observations(block), PAUSE_S), key=prominence, reverse=True)


def _fit(trail: Trail, observation: Observation) -> float:
    """How well an observation continues a trail; 0 for not at all."""
    last = trail[-1]
    if last.start_s == observation.start_s:
        agreement = (last.velocity * observation.velocity.conjugate()).real
        if len(trail) < 2 or agreement < -(_OPPOSED_SPEED**2):
            return 0.0
        last = trail[-2]
    reach = _REACH + abs(last.velocity) * min(observation.start_s - last.start_s, 0.2)
    # Among trails that touch it, an established one going the same way wins, so that fragments die out.
    unlike = abs(observation.velocity - last.velocity) / (
        abs(observation.velocity) + abs(last.velocity) + 1e-9
    )
    unseen_s = max(observation.start_s - last.end_s, 0)
    return (
        overlap(last.box, observation.box, reach) * min(len(trail), 5) * (1.2 - unlike) / (1 + 5 * unseen_s)
    )


def _merged(one: Observation, other: Observation) -> Observation:
    velocity = (one.velocity * one.area + other.velocity * other.area) / (one.area + other.area)
    return Observation(one.start_s, one.end_s, enclosing([one.box, other.box]), velocity)


def enclosing(boxes: Iterable[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def swept(trail: Trail) -> Box:
    """The box that the thing passes through, leaving out moments when it merged with something far larger."""
    usual = statistics.median(seen.area for seen in trail)
    return enclosing(seen.box for seen in trail if seen.area <= 3 * usual)


def overlap(one: Box, other: Box, reach: float = 0.0) -> float:
    width = min(one[2], other[2]) - max(one[0], other[0]) + reach
    height = min(one[3], other[3]) - max(one[1], other[1]) + reach
    return max(width, 0) * max(height, 0)


def moves(trail: Trail) -> NDArray[np.complex128]:
    """How far the thing went against the background in each observation."""
    return np.array([seen.velocity * (seen.end_s - seen.start_s) for seen in trail])


def seen_s(trail: Trail) -> float:
    return sum(seen.end_s - seen.start_s for seen in trail)


def prominence(trail: Trail) -> float:
    """Size times distance covered."""
    return float(np.abs(moves(trail)) @ [seen.area for seen in trail])


def _is_real(trail: Trail) -> bool:
    """Flicker and compression noise last a step or two and get nowhere."""
    return (len(trail) >= 3 or seen_s(trail) >= 0.3) and float(np.abs(moves(trail)).sum()) >= 0.01
