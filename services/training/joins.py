"""Grounding questions with exact windows: shots of real videos, joined at known times.

A join is never encoded. Each shot has a few stills, which stand for the frames that fall inside it, so their
features are computed once for any number of joins. The base model's captions of the stills are the queries.
"""

import asyncio
import math
import re
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from agents.errors import ModelOutputError
from agents.llm.prompt import Prompt
from agents.meter import Meter
from agents.roles.global_agent import GlobalAgent
from memory.files.frames import Frame
from memory.records import Span
from services.training.dataset import Dataset, Progress, Source, Split, TrainingError, pick
from services.training.in_process_server import InProcessServer
from services.training.sequences import FrameSequence, Query

SHOTS_A_VIDEO, SHOTS_A_JOIN = 2, 6
SHOT_LENGTHS = (0.9, 1.1)  # so that no shot is a fifth of its join, or falls between two of eight frames
SHOT_S = 2.0
JOIN_LENGTHS_S = (20.0, 4000.0)
MOST_HELD_OUT_JOINS = 16
CAPTION_TOKENS = 16
PREAMBLE = re.compile(r"^The image \w+s ")


@dataclass(frozen=True)
class Shot:
    stills: Sequence[bytes]
    captions: Sequence[str]


def joins(
    server: InProcessServer, split: Split, frame_count: int, seed: int, progress: Progress
) -> Dataset[FrameSequence]:
    @server.kept
    def caption(jpeg: bytes) -> str:
        prompt = Prompt("global/gist", frames=[Frame(0.0, jpeg)])
        with suppress(ModelOutputError):
            return asyncio.run(server.agent(GlobalAgent).write(Meter(), prompt, CAPTION_TOKENS)).rstrip(".")
        return ""

    sources, videos = [*split.training, *split.held_out], []
    for index, source in enumerate(sources):
        progress("describing shots", index / len(sources))
        stills = _stills(source, math.ceil(frame_count / (SHOTS_A_JOIN - 1)), seed)
        videos.append([Shot(jpegs, [*filter(None, map(caption, (jpegs[0], jpegs[-1])))]) for jpegs in stills])
    training, held_out = (
        _described(part) for part in (videos[: len(split.training)], videos[len(split.training) :])
    )
    rng = np.random.default_rng(seed)
    scored = [join(held_out, frame_count, rng) for _ in range(min(2 * len(held_out), MOST_HELD_OUT_JOINS))]
    return Dataset(lambda rng: join(training, frame_count, rng), scored)


def join(videos: Sequence[Sequence[Shot]], frame_count: int, rng: np.random.Generator) -> FrameSequence:
    """With too few videos, the last fills the spare places, and nothing is asked about it."""
    shots = [shot for video in pick(rng, videos, SHOTS_A_JOIN) for shot in pick(rng, video)]
    shots = pick(rng, shots + shots[-1:] * (SHOTS_A_JOIN - len(shots)), SHOTS_A_JOIN)
    span = Span(0.0, math.exp(rng.uniform(*np.log(JOIN_LENGTHS_S))))
    edges = np.cumsum([0, *rng.uniform(*SHOT_LENGTHS, SHOTS_A_JOIN)])
    edges_s = (edges / edges[-1] * span.end_s).tolist()
    frames, queries = [], []
    for shot, window in zip(shots, map(Span, edges_s, edges_s[1:]), strict=True):
        for time_s in filter(window.holds, span.spaced_times(frame_count)):
            share = (time_s - window.start_s) / window.length_s
            frames.append(Frame(time_s, shot.stills[int(share * len(shot.stills))]))
        if sum(other is shot for other in shots) == 1:
            queries.append(Query(PREAMBLE.sub("", pick(rng, shot.captions)[0]), [window]))
    return FrameSequence(span, frames, queries)


def _stills(source: Source, count: int, seed: int) -> list[list[bytes]]:
    rng = np.random.default_rng([seed, zlib.crc32(source.name.encode())])
    part_s = source.info.duration_s / SHOTS_A_VIDEO
    length_s = min(SHOT_S, part_s)
    starts_s = [part * part_s + rng.uniform(0, part_s - length_s) for part in range(SHOTS_A_VIDEO)]
    spans = [Span(start_s, start_s + length_s) for start_s in starts_s]
    return [[frame.jpeg for frame in source.frames(span.spaced_times(count))] for span in spans]


def _described(videos: Sequence[Sequence[Shot]]) -> list[list[Shot]]:
    described = [*filter(None, ([shot for shot in video if shot.captions] for video in videos))]
    if len(described) < 2:
        raise TrainingError("The model could not describe these videos. Use another --model, or give --data.")
    return described
