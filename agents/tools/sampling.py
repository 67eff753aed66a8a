"""The best-matching moments of a scope, each with its frame. A short scope is sampled anew, more finely."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice

import numpy as np

from agents.concurrency import together
from agents.footage import Footage, IndexScores
from agents.inquiry import Inquiry
from agents.tools.candidates import descend
from agents.tools.windows import KEEPS
from memory.files.frames import Frame
from memory.records import Span, Still, Vectors

SHORT_S = 60.0
"""A scope up to this long can be looked at whole, in `EVEN_FRAMES`."""
EVEN_FRAMES = 12
# In the index's log-odds: frames nearer than the first match alike, and a visit stands out by the second.
FLAT, STANDS_OUT = 0.25, 1.4
VISIT_KEEPS, MOST_VISITS = 0.45, 200


@dataclass(frozen=True)
class Moment:
    footage: Footage
    window: Span
    frame: Frame
    odds: float
    """The index's log-odds that it matches."""
    background: float
    """Likewise, for the scope's frames that do not."""


def is_short(scope: Sequence[Footage]) -> bool:
    return len(scope) == 1 and scope[0].span.length_s <= SHORT_S


async def best_moments(inquiry: Inquiry, scores: Sequence[IndexScores], count: int) -> list[Moment]:
    """Best first."""
    scores = [one for one in scores if one.footage.pictured.length_s > 0]
    if is_short([one.footage for one in scores]):
        return (await _sampled(inquiry, scores[0], KEEPS))[:count]
    found = await asyncio.to_thread(lambda: list(islice(descend(scores), count)))
    return await together(*(_at_still(inquiry, one.index_scores, one.window, one.still) for one in found))


async def visits(inquiry: Inquiry, scores: Sequence[IndexScores]) -> list[Moment]:
    """On a fixed camera, each stretch that stands out from the empty scene, if there are several."""
    if len(scores) != 1 or (footage := scores[0].footage).pictured.length_s <= 0 or not footage.is_one_view:
        return []
    if is_short([footage]):
        moments = await _sampled(inquiry, scores[0], VISIT_KEEPS)
    elif rows := footage.rows(footage.span, crops=False):
        stills = [footage.timeline.stills[row] for row in rows]
        odds = inquiry.dependencies.search.picture_odds(scores[0].cosines[rows])
        runs = _runs(odds, VISIT_KEEPS)
        spans = [
            (Span(stills[first].start_s, stills[last].end_s), stills[peak]) for first, peak, last in runs
        ]
        moments = await together(*(_at_still(inquiry, scores[0], *pair) for pair in spans[:MOST_VISITS]))
        moments = [replace(moment, background=float(odds.min())) for moment in moments]
    else:
        return []
    return moments if len(moments) > 1 and moments[0].odds - moments[0].background >= STANDS_OUT else []


async def _at_still(inquiry: Inquiry, scores: IndexScores, window: Span, still: Still) -> Moment:
    (frame,) = await inquiry.still_frames(scores.footage, [still])
    cosines = np.array([scores.cosine(still), scores.background], np.float32)
    return Moment(scores.footage, window, frame, *inquiry.dependencies.search.picture_odds(cosines).tolist())


async def sampled_odds(inquiry: Inquiry, scores: IndexScores) -> tuple[list[Frame], list[Span], Vectors]:
    """Even frames of a short scope, the stretch that each stands for, and the index's log-odds for it.

    Three times the even frames include those frames, so a model's work on them is shared.
    """
    footage, dependencies = scores.footage, inquiry.dependencies
    count = EVEN_FRAMES * (3 if footage.span.length_s >= 1.5 * EVEN_FRAMES else 1)
    frames = await inquiry.even_frames(inquiry.team.global_agent, footage, footage.span, count)
    vectors = await dependencies.frames.vectors(footage.video, frames)
    half_s = footage.pictured.length_s / len(frames) / 2
    spans = [_to_cuts(footage, Span(f.time_s, f.time_s).widened(half_s), half_s) for f in frames]
    return frames, spans, dependencies.search.picture_odds(scores.query.cosines(vectors))


async def _sampled(inquiry: Inquiry, scores: IndexScores, keeps: float) -> list[Moment]:
    frames, spans, odds = await sampled_odds(inquiry, scores)
    return [
        Moment(
            scores.footage,
            Span(spans[first].start_s, spans[last].end_s),
            frames[peak],
            float(odds[peak]),
            float(odds.min()),
        )
        for first, peak, last in _runs(odds, keeps)
    ]


def _runs(odds: Vectors, keeps: float) -> list[tuple[int, int, int]]:
    """The first, best and last of each run of frames that match nearly as well as the best. Best first."""
    least = min(odds.min() + keeps * np.ptp(odds), odds.max() - FLAT)
    runs = [list(run) for matches, run in groupby(range(len(odds)), lambda at: odds[at] >= least) if matches]
    found = [(run[0], run[int(odds[run].argmax())], run[-1]) for run in runs]
    return sorted(found, key=lambda run: -float(odds[run[1]]))


def _to_cuts(footage: Footage, window: Span, reach_s: float) -> Span:
    """An edge that lies near a cut is at the cut."""
    cuts_s = [shot.start_s for shot in footage.timeline.shots]

    def snapped(time_s: float) -> float:
        return next((cut_s for cut_s in cuts_s if abs(cut_s - time_s) <= reach_s), time_s)

    span = Span(snapped(window.start_s), snapped(window.end_s))
    return (span if span.length_s > 0 else window).within(footage.span)
