"""Motion in short plain sentences, for people and for small language models."""

import math
from collections.abc import Sequence

from motion import events
from motion.estimation.labels import SLOWEST
from motion.events import CameraMove, Repetition, Track
from motion.records import CAMERA_LABELS, Block, Box
from motion.times import clock, span

_VERBS = dict(
    zip(
        CAMERA_LABELS,
        (
            *("pans right", "pans left", "tilts up", "tilts down", "zooms in", "zooms out"),
            *("rolls clockwise", "rolls counterclockwise", "shakes", "is still"),
        ),
        strict=True,
    )
)
_MOST_OF_A_KIND = 3
_MOST_CUTS = 5


def describe(blocks: Sequence[Block]) -> list[str]:
    """A few sentences about consecutive blocks, the most important first."""
    if not blocks:
        return ["Motion could not be measured: there is no readable picture here."]
    whole = span(blocks[0].start_s, blocks[-1].end_s)
    if not any(block.camera or block.regions for block in blocks):
        return [f"Motion could not be measured {whole}.", *_cuts(blocks)]
    moves = sorted(events.camera_moves(blocks), key=sweep, reverse=True)
    tracks = sorted(events.tracks(blocks), key=prominence, reverse=True)
    sets = _sets(events.repetition_sets(blocks))
    camera = [move_sentence(move) for move in sorted(moves[:_MOST_OF_A_KIND], key=lambda move: move.start_s)]
    if len(moves) > _MOST_OF_A_KIND:
        camera.append(f"The camera makes {len(moves) - _MOST_OF_A_KIND} more, smaller, movements.")
    sentences = [
        *camera,
        *sets[:_MOST_OF_A_KIND],
        *(track_sentence(track) for track in tracks[:_MOST_OF_A_KIND]),
    ]
    unmeasured = [block for block in blocks if block.camera is None]
    where = "where it could be measured" if unmeasured else whole
    if not moves and len(unmeasured) < len(blocks):
        sentences.append(f"The camera is still {where}.")
    if not tracks and not any(block.regions for block in blocks):
        sentences.append(f"No moving object was found {where}.")
    sentences += _cuts(blocks)
    if unmeasured:
        seconds = sum(block.end_s - block.start_s for block in unmeasured)
        extent = span(unmeasured[0].start_s, unmeasured[-1].end_s)
        sentences.append(f"The camera's motion could not be measured for {seconds:.1f} s {extent}.")
    return sentences


def _strength(move: CameraMove) -> float:
    """The speed as a multiple of the slowest that is named."""
    return 1.0 if move.label == "shake" else move.speed / float(SLOWEST[CAMERA_LABELS.index(move.label) // 2])


def sweep(move: CameraMove) -> float:
    return _strength(move) * (move.end_s - move.start_s)


def prominence(track: Track) -> float:
    return math.sqrt(track.size) * (math.hypot(track.dx, track.dy) + 0.03 * (track.end_s - track.start_s))


def move_sentence(move: CameraMove) -> str:
    strength = _strength(move)
    pace = " quickly" if strength > 30 else " slowly" if strength < 3 and move.label != "shake" else ""
    return f"The camera {_VERBS[move.label]}{pace} {span(move.start_s, move.end_s)}."


def track_sentence(track: Track) -> str:
    subject = "Something " + ("large " if track.size > 0.2 else "small " if track.size < 0.02 else "")
    when = span(track.start_s, track.end_s)
    if track.direction is None:
        return f"{subject}moves about {_place(track.boxes[len(track.boxes) // 2])} {when}."
    speed = math.hypot(track.dx, track.dy) / (track.end_s - track.start_s)
    pace = " quickly" if speed > 0.4 else " slowly" if speed < 0.05 else ""
    way = {"left": "to the left", "right": "to the right"}.get(track.direction, track.direction)
    verb = "starts moving" if track.starts else "moves"
    ending = f", then stops {_place(track.boxes[-1])}" if track.stops else ""
    return f"{subject}{verb} {way}{pace} {when}{ending}."


def _place(box: Box) -> str:
    column = ("left", "", "right")[min(int(1.5 * (box[0] + box[2])), 2)]
    row = ("top", "", "bottom")[min(int(1.5 * (box[1] + box[3])), 2)]
    return f"at the {' '.join(filter(None, (row, column)))}" if row or column else "in the middle"


def _sets(sets: Sequence[Sequence[Repetition]]) -> list[str]:
    """One sentence for each set, the longest first."""
    return [
        f"Something moves {'up and down' if run[0].vertical else 'from side to side'} {len(run)} times "
        f"{span(run[0].start_s, run[-1].end_s)}, "
        f"about {(run[-1].end_s - run[0].start_s) / len(run):.1f} s each."
        for run in sorted(sets, key=len, reverse=True)
    ]


def _cuts(blocks: Sequence[Block]) -> list[str]:
    times = [clock(time_s) for time_s in events.cuts(blocks[1:])]
    if len(times) > _MOST_CUTS:
        return [f"There are {len(times)} cuts, the first at {times[0]} and the last at {times[-1]}."]
    return [f"The video cuts to a new shot at {', '.join(times)}."] if times else []
