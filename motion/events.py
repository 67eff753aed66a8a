"""What happens over consecutive blocks: camera moves, paths of things, repetitions and cuts."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from motion.estimation import tracking
from motion.estimation.cycles import find_cycles
from motion.estimation.tracking import Observation, Trail
from motion.records import CAMERA_LABELS, Block, Box, Camera

_SHORTEST_TRIP = 0.04  # of the frame
_REST_S = 2.5  # the longest rest between two repetitions of one set


@dataclass(frozen=True)
class CameraMove:
    label: str
    start_s: float
    end_s: float
    speed: float  # the mean, without sign, in the units of `Camera`; 0 for shake


@dataclass(frozen=True)
class Track:
    """The path of one thing while it moves."""

    start_s: float
    end_s: float
    times_s: tuple[float, ...]
    boxes: tuple[Box, ...]  # one for each time
    dx: float  # the net distance against the background, in frame widths
    dy: float  # likewise, in frame heights and positive downward
    direction: str | None  # left, right, up or down; None if it ends about where it began
    size: float  # its usual share of the frame's area
    starts: bool  # it began to move in view, rather than entering or moving already
    stops: bool  # it came to rest in view


@dataclass(frozen=True)
class Repetition:
    """One movement there and back, in a set of at least two."""

    start_s: float
    end_s: float
    number: int  # from 1 within its set
    vertical: bool


def cuts(blocks: Sequence[Block]) -> list[float]:
    """The times at which a new shot starts."""
    return [block.start_s for block in blocks if block.cut]


def shots(blocks: Sequence[Block]) -> Iterator[Sequence[Block]]:
    """Runs of blocks without a cut or a gap."""
    first = 0
    for index in range(1, len(blocks) + 1):
        if (
            index == len(blocks)
            or blocks[index].cut
            or blocks[index].start_s - blocks[index - 1].end_s > 1e-3
        ):
            yield blocks[first:index]
            first = index


def camera_moves(blocks: Sequence[Block]) -> list[CameraMove]:
    """Runs of one label within a shot, in order of time. A diagonal move is two moves that overlap."""
    found = []
    for shot in shots(blocks):
        for label in CAMERA_LABELS[: CAMERA_LABELS.index("static")]:
            speeds = [(block, _speed(block.camera, label)) for block in shot]
            for absent, group in groupby(speeds, key=lambda entry: entry[1] is None):
                if not absent:
                    run = list(group)
                    start_s, end_s = run[0][0].start_s, run[-1][0].end_s
                    distance = sum((speed or 0) * (block.end_s - block.start_s) for block, speed in run)
                    found.append(CameraMove(label, start_s, end_s, round(distance / (end_s - start_s), 4)))
    return sorted(found, key=lambda move: move.start_s)


def _speed(camera: Camera | None, label: str) -> float | None:
    if camera is None or label not in camera.labels:
        return None
    return abs((camera.pan, camera.tilt, camera.zoom, camera.roll, 0.0)[CAMERA_LABELS.index(label) // 2])


def _observations(shot: Sequence[Block]) -> list[Observation]:
    return [observation for block in shot for observation in tracking.observations(block)]


def tracks(blocks: Sequence[Block]) -> list[Track]:
    """The paths of moving things, in order of time. Things that touch may merge into one."""
    found = []
    for shot in shots(blocks):
        seen = _observations(shot)
        found += [_track(trail, shot, seen) for trail in tracking.link(seen, tracking.PAUSE_S)]
    return found


def _track(trail: Trail, shot: Sequence[Block], everything: list[Observation]) -> Track:
    def is_calm(box: Box, start_s: float, end_s: float) -> bool:
        """Whether this time was in view, with nothing moving there that the thing could have joined."""
        first, last = (
            bisect_left(everything, t - 1e-4, key=lambda seen: seen.start_s) for t in (start_s, end_s)
        )
        in_view = shot[0].start_s < start_s and end_s < shot[-1].end_s
        return in_view and not any(tracking.overlap(box, seen.box, 0.02) for seen in everything[first:last])

    moves = tracking.moves(trail)
    net = complex(moves.sum())
    start_s, end_s = trail[0].start_s, trail[-1].end_s
    travels = abs(net) >= max(_SHORTEST_TRIP, 0.4 * float(np.abs(moves).sum()))
    return Track(
        start_s=round(start_s, 3),
        end_s=round(end_s, 3),
        times_s=tuple(round((seen.start_s + seen.end_s) / 2, 3) for seen in trail),
        boxes=tuple(seen.box for seen in trail),
        dx=round(net.real, 3),
        dy=round(net.imag, 3),
        direction=heading(net.real, net.imag) if travels else None,
        size=round(float(np.median([seen.area for seen in trail])), 4),
        starts=is_calm(trail[0].box, start_s - tracking.PAUSE_S, start_s)
        and not _at_edge(trail[0].box, -net),
        stops=is_calm(trail[-1].box, end_s, end_s + tracking.PAUSE_S) and not _at_edge(trail[-1].box, net),
    )


def heading(dx: float, dy: float) -> str:
    if abs(dx) >= abs(dy):
        return "right" if dx > 0 else "left"
    return "down" if dy > 0 else "up"


def _at_edge(box: Box, toward: complex) -> bool:
    left, top, right, bottom = box
    room = {"left": left, "up": top, "right": 1 - right, "down": 1 - bottom}
    return room[heading(toward.real, toward.imag)] < 0.06


def repetitions(blocks: Sequence[Block]) -> list[Repetition]:
    return [repetition for run in repetition_sets(blocks) for repetition in run]


def repetition_sets(blocks: Sequence[Block]) -> list[list[Repetition]]:
    """Sets in order of time. Where two things repeat at once, only the more prominent is counted."""
    found: list[list[Repetition]] = []
    for shot in shots(blocks):
        taken_s: list[tuple[float, float]] = []
        for trail in sorted(
            tracking.link(_observations(shot), _REST_S), key=tracking.prominence, reverse=True
        ):
            for cycles, vertical in find_cycles(trail):
                start_s, end_s = cycles[0][0], cycles[-1][1]
                if len(cycles) < 3 and _shakes(shot, start_s, end_s):  # parallax swings with the camera
                    continue
                if all(
                    end_s <= other_start_s or other_end_s <= start_s for other_start_s, other_end_s in taken_s
                ):
                    taken_s.append((start_s, end_s))
                    found.append(
                        [
                            Repetition(round(begin_s, 3), round(finish_s, 3), number, vertical)
                            for number, (begin_s, finish_s) in enumerate(cycles, 1)
                        ]
                    )
    return sorted(found, key=lambda run: run[0].start_s)


def _shakes(shot: Sequence[Block], start_s: float, end_s: float) -> bool:
    cameras = (block.camera for block in shot if block.start_s < end_s and start_s < block.end_s)
    return any(camera and "shake" in camera.labels for camera in cameras)
