"""Motion questions with exact answers: known moves of the camera and of a thing, over real frames."""

import zlib
from collections.abc import Sequence

import cv2
import numpy as np

from agents.roles.motion_agent import MotionQuestion
from memory.files.frames import Frame
from motion.decoding.render import from_jpeg, to_jpeg
from motion.records import CAMERA_LABELS
from services.training.dataset import Dataset, Progress, Source, Split, pick
from services.training.in_process_server import InProcessServer
from services.training.motion_task import Case
from services.training.staging import Move, Stage

MOVES_A_VIDEO, MOVES_A_DRAW = 8, 4
DIRECTIONS = {"left": -1, "right": 1, "up": -1j, "down": 1j}
CAMERA_MOVES = [*CAMERA_LABELS[:4] * 3, *CAMERA_LABELS[4:6] * 2, *CAMERA_LABELS[6:8], *["static"] * 4]
CAMERA_SPEEDS = ((0.03, 0.2), (0.04, 0.2), (0.04, 0.2), (3.0, 12.0))  # pan, tilt, zoom and roll
THING_SPEEDS, THING_SIZES = (0.08, 0.25), (0.15, 0.35)
CAMERA_QUESTION = MotionQuestion("Which way does the camera move?", tuple(DIRECTIONS))
THING_QUESTION = MotionQuestion("Which way does the object move?", tuple(DIRECTIONS))


def staged_moves(
    server: InProcessServer, split: Split, seed: int, progress: Progress
) -> Dataset[Sequence[Case]]:
    stage, staged = server.kept(_stage), []
    sources = [*split.training, *split.held_out]
    for index, source in enumerate(sources):
        progress("filming known moves", index / len(sources))
        staged.append(stage(source, seed))
    training, held_out = staged[: len(split.training)], staged[len(split.training) :]

    def draw(rng: np.random.Generator) -> list[Case]:
        return [case for cases in pick(rng, pick(rng, training)[0], MOVES_A_DRAW) for case in cases]

    return Dataset(draw, [[case for cases in moves for case in cases] for moves in held_out])


def _stage(source: Source, seed: int) -> list[list[Case]]:
    """For each move, its questions. The moves share one key frame, which therefore gives nothing away."""
    rng = np.random.default_rng([seed, zlib.crc32(source.name.encode())])
    scene, other = (
        from_jpeg(frame.jpeg) for frame in source.frames(rng.uniform(0, source.info.duration_s, 2).tolist())
    )
    side = max(1, round(rng.uniform(*THING_SIZES) * min(scene.shape[:2])))
    thing = np.asarray(cv2.resize(other[::-1], (side, side), interpolation=cv2.INTER_AREA), np.uint8)
    stage = Stage(scene, thing, complex(*rng.uniform(0.42, 0.58, 2)))
    frames = [Frame(1.0, to_jpeg(stage.frame(Move(), 0)))]
    return [_cases(stage, frames, rng) for _ in range(MOVES_A_VIDEO)]


def _cases(stage: Stage, frames: Sequence[Frame], rng: np.random.Generator) -> list[Case]:
    (label,), (way,) = pick(rng, CAMERA_MOVES), pick(rng, [*DIRECTIONS, ""])
    rates = [0.0] * 4
    if label != "static":
        axis, backward = divmod(CAMERA_LABELS.index(label), 2)
        rates[axis] = (-1) ** backward * np.exp(rng.uniform(*np.log(CAMERA_SPEEDS[axis])))
    blocks = [stage.measure(Move(tuple(rates), DIRECTIONS.get(way, 0) * rng.uniform(*THING_SPEEDS)), rng)]
    camera = "is still" if label == "static" else label.replace("_", "s ")
    answers = {
        MotionQuestion(): f"The camera {camera}. {f'Something moves {way}' if way else 'Nothing else moves'}."
    }
    if (turn := label.partition("_")[2]) in DIRECTIONS:
        answers[CAMERA_QUESTION] = turn
    if way:
        answers[THING_QUESTION] = way
    return [Case(frames, blocks, question, answer) for question, answer in answers.items()]
