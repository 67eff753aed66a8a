"""Finds where something is seen. The index proposes moments, and the global agent checks each."""

from collections.abc import Sequence
from dataclasses import dataclass

from agents.inquiry import Inquiry
from agents.llm.output import log_odds
from agents.question import Evidence
from agents.tools.candidates import score_index
from agents.tools.result import joined
from agents.tools.sampling import Moment, best_moments, visits

MOST_CHECKS, AT_ONCE = 24, 8
MOST_VIDEOS = 24
# A small model's log-odds swing with the scene, so each moment is held against the best one, with the
# index's log-odds at this weight. It passes within a margin: for the best, the nearly best, all, and visits.
INDEX_WEIGHT = 0.5
BEST_MARGIN, NEAR_MARGIN, ALL_MARGIN, VISIT_MARGIN = 0.4, 1.0, 1.5, 3.0
PLAINLY_NOT = 0.1


@dataclass(frozen=True)
class Appearances:
    found: Sequence[Evidence]
    """Best first."""
    covered: float = 1.0
    come_and_go: bool = False
    """A fixed camera sees none of it between them."""


async def appearances(
    inquiry: Inquiry,
    what: str,
    most: int | None = None,
    things: Sequence[str] = (),
    margin: float = BEST_MARGIN,
) -> Appearances:
    """Check the moments that match nearly as well as the best. With `most`, the best few are enough.

    The first of several `things` in it gets more weight, or the setting would outweigh what is in it.
    """
    wordings = [things[0], what] if len(things) > 1 else [what]
    size, scores = (
        await inquiry.team.global_agent.size(),
        await score_index(inquiry, *wordings, videos=MOST_VIDEOS),
    )
    passing_by = [] if most else await visits(inquiry, scores)
    moments = passing_by or _alike(await best_moments(inquiry, scores, most or 2 * MOST_CHECKS), size.alike)
    odds = await _checked(inquiry, what, moments[:MOST_CHECKS])
    ranks = [log_odds(one) + INDEX_WEIGHT * moment.odds for moment, one in zip(moments, odds, strict=False)]
    least = max(ranks, default=0) - (VISIT_MARGIN if passing_by else margin if most else ALL_MARGIN)
    found = [
        inquiry.cite(moments[at].footage, moments[at].window, what, odds[at], frames=[moments[at].frame])
        for at in sorted(range(len(ranks)), key=lambda at: -ranks[at])
        if (odds[at] >= 0.5 if size.judges_alone else ranks[at] >= least and odds[at] > PLAINLY_NOT)
    ]
    unchecked_s = sum(moment.window.length_s for moment in moments[len(odds) :])
    covered = 1 - min(1.0, unchecked_s / sum(footage.span.length_s for footage in inquiry.scope))
    covered = min(covered, len(scores) / len(inquiry.scope))
    inquiry.meter.unchecked |= covered < 1 and not (most or inquiry.meter.cut_short)
    return Appearances(joined(found), covered, bool(passing_by))


def _alike(moments: Sequence[Moment], share: float) -> list[Moment]:
    """Those that keep a share of the best one's height above the background."""
    least = min((best.background + share * (best.odds - best.background) for best in moments[:1]), default=0)
    return [*moments[:1], *(moment for moment in moments[1:] if moment.odds >= least)]


async def _checked(inquiry: Inquiry, what: str, moments: Sequence[Moment]) -> list[float]:
    """The probability of each of the first moments, as far as the budget goes."""
    if "reflection" in inquiry.without:
        return [0.5] * len(moments)
    agent, odds = inquiry.team.global_agent, list[float]()
    in_one_call = (await agent.size()).plans
    while batch := list(moments[len(odds) :][: MOST_CHECKS if in_one_call else AT_ONCE]):
        while batch and not inquiry.meter.affords(
            frames=len(batch), calls=2 if in_one_call else len(batch) + 1
        ):
            batch.pop()
        if not batch:
            break
        odds += await agent.which_show(inquiry.meter, what, [moment.frame for moment in batch])
    for moment, probability in zip(moments, odds, strict=False):
        inquiry.note("reflect", f"Checked a window for: {what}", moment.footage, moment.window, probability)
    return odds
