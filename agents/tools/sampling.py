"""The best-matching moments of a scope, each with its frame. A short scope is sampled anew, more finely."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice

import numpy as np

from agents.concurrency import together
from agents.footage import Footage, IndexScores
from agents.inquiry import Inquiry
from agents.tools.candidates import descend
from agents.tools.windows import KEEPS
from memory.files.frames import Frame
from memory.records import Span

SHORT_S = 60.0
"""A scope up to this long can be looked at whole, in `EVEN_FRAMES`."""
EVEN_FRAMES = 12
FLAT = 0.004  # frames whose cosines differ by less than this match alike


@dataclass(frozen=True)
class Moment:
    footage: Footage
    window: Span
    frame: Frame
    cosine: float
    background: float
    """The cosine of the scope's frames that do not match."""


def is_short(scope: Sequence[Footage]) -> bool:
    return len(scope) == 1 and scope[0].span.length_s <= SHORT_S


async def best_moments(inquiry: Inquiry, scores: Sequence[IndexScores], count: int) -> list[Moment]:
    """Best first."""
    scores = [one for one in scores if one.footage.video.info.has_video]
    if is_short([one.footage for one in scores]):
        return (await _sampled(inquiry, scores[0]))[:count]
    found = await asyncio.to_thread(lambda: list(islice(descend(scores), count)))
    frames = await together(*(inquiry.still_frames(one.footage, [one.still]) for one in found))
    return [
        Moment(
            one.footage, one.window, frame, one.index_scores.cosine(one.still), one.index_scores.background
        )
        for one, (frame,) in zip(found, frames, strict=True)
    ]


async def _sampled(inquiry: Inquiry, scores: IndexScores) -> list[Moment]:
    """Three times the even frames include those frames, so a model's work on them is shared."""
    footage = scores.footage
    count = EVEN_FRAMES * (3 if footage.span.length_s >= 1.5 * EVEN_FRAMES else 1)
    frames = await inquiry.even_frames(inquiry.team.global_agent, footage, footage.span, count)
    vectors = await inquiry.dependencies.frames.vectors(footage.video, frames)
    cosines, half_s = scores.query.cosines(vectors), footage.span.length_s / len(frames) / 2
    moments = []
    for run in _runs(cosines):
        peak = max(run, key=lambda row: float(cosines[row]))
        window = Span(frames[run[0]].time_s, frames[run[-1]].time_s).widened(half_s)
        window = _to_cuts(footage, window, half_s)
        moments.append(Moment(footage, window, frames[peak], float(cosines[peak]), float(cosines.min())))
    return sorted(moments, key=lambda moment: -moment.cosine)


def _runs(cosines: np.ndarray) -> Iterator[list[int]]:
    """Of the frames that match nearly as well as the best."""
    least = min(cosines.min() + KEEPS * np.ptp(cosines), cosines.max() - FLAT)
    for matches, run in groupby(range(len(cosines)), lambda row: cosines[row] >= least):
        if matches:
            yield list(run)


def _to_cuts(footage: Footage, window: Span, reach_s: float) -> Span:
    """An edge that lies near a cut is at the cut."""
    cuts_s = [shot.start_s for shot in footage.timeline.shots]

    def snapped(time_s: float) -> float:
        return next((cut_s for cut_s in cuts_s if abs(cut_s - time_s) <= reach_s), time_s)

    span = Span(snapped(window.start_s), snapped(window.end_s))
    return (span if span.length_s > 0 else window).within(footage.span)
