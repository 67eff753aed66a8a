"""How long an appearance lasts. It may run across cuts, and through moments in which it is hard to see."""

from dataclasses import replace

import numpy as np

from agents.footage import IndexScores
from agents.inquiry import Inquiry
from agents.question import Evidence
from agents.tools.sampling import FLAT, is_short, sampled_odds
from memory.records import Span, Vectors

# A moment counts for the appearance if it keeps this share of the peak's height above the background.
KEEPS_IN_SHORT, KEEPS_IN_LONG = 0.45, 0.6
DEEPEST_GAP = 1.5  # its seconds, times how far it falls short as a share of that height
CROP_LEAD = 0.02  # in cosine
BACKGROUND = 0.25  # the quantile of a scope's matches that stands for no match


async def at_full_length(inquiry: Inquiry, what: str, seen: Evidence, *, onward: bool) -> Evidence:
    """Grown on each side as far as the moments that match outweigh those that do not.

    Without `onward` only its start moves, since what follows a deed looks much like it.
    """
    footage = inquiry.footage_of(seen)
    (scores,) = await inquiry.index_scores([what], [footage])
    if short := is_short([footage]):
        _, spans, odds = await sampled_odds(inquiry, scores)
    elif _is_small(scores, seen):
        return seen
    else:
        rows = footage.rows(footage.span, crops=False)
        spans = [footage.timeline.stills[row] for row in rows]
        odds = inquiry.dependencies.search.picture_odds(scores.cosines[rows])
    if not (inside := [at for at, span in enumerate(spans) if seen.holds(span.middle_s)]):
        return seen
    height = float(odds.max() - np.quantile(odds, BACKGROUND))
    keeps = KEEPS_IN_SHORT if short else KEEPS_IN_LONG
    least = odds.max() - max(FLAT, height * (1 - keeps))
    gains = (odds - least) * [span.length_s for span in spans] / max(FLAT, height)
    first = inside[0] - _worth_taking(gains[: inside[0]][::-1])
    last = inside[-1] + onward * _worth_taking(gains[inside[-1] + 1 :])
    grown = Span(
        spans[first].start_s if first < inside[0] else seen.start_s,
        spans[last].end_s if last > inside[-1] else seen.end_s,
    ).within(footage.pictured)
    return replace(seen, start_s=grown.start_s, end_s=grown.end_s)


def _is_small(scores: IndexScores, seen: Span) -> bool:
    """A crop shows it far better, so whole frames would match only its setting."""
    crops, whole = (scores.cosines[scores.footage.rows(seen, crops=kind)] for kind in (True, False))
    return bool(crops.max(initial=-1) > whole.max(initial=-1) + CROP_LEAD)


def _worth_taking(gains: Vectors) -> int:
    """The length of the beginning that has the greatest sum, short of any deep gap."""
    sums = np.cumsum([0.0, *gains])
    before_a_gap = np.logical_and.accumulate(np.maximum.accumulate(sums) - sums <= DEEPEST_GAP)
    return int(sums[before_a_gap].argmax())
