"""The `find_all` tool."""

import asyncio
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from agents.inquiry import Inquiry
from agents.question import Evidence
from agents.tools.arguments import FindAll
from agents.tools.candidates import score_index
from agents.tools.result import Result
from agents.tools.sampling import Moment, best_moments
from memory.records import TextKind
from memory.search.terms import terms_of
from motion.times import length

MOST_CHECKS, AT_ONCE = 24, 8
MOST_VIDEOS = 24
LISTED = 60
# A moment is checked if its match keeps this share of the best one's height above the background.
ALIKE = {"small": 0.7, "large": 0.4}
# A small model's log-odds swing with the scene, so each moment is held against the best, with its cosine.
ODDS_PER_COSINE, MARGIN = 30.0, 1.0
SAME_APPEARANCE_S = 1.0


@dataclass(frozen=True)
class Appearances:
    found: Sequence[Evidence]
    """Best first."""
    covered: float = 1.0


async def find_all(inquiry: Inquiry, arguments: FindAll) -> Result:
    if arguments.source == "picture":
        seen = await appearances(inquiry, arguments.what)
        how = "The index ruled out the rest, so something brief or small may be missed."
    else:
        seen = Appearances(await asyncio.to_thread(mentions, inquiry, arguments.what, arguments.source))
        how = "Only these words count, so try others that mean the same."
    found = sorted(seen.found, key=lambda item: (item.video.id, item.start_s))
    total = length(sum(item.length_s for item in found))
    summary = f"Appearances: {'at least ' * (seen.covered < 1)}{len(found)}, {total} in all. {how}"
    summary += f" The first {LISTED} are listed." * (len(found) > LISTED)
    return Result(f"{summary} Covered: {seen.covered:.0%}.", found[:LISTED], seen.covered)


def mentions(inquiry: Inquiry, words: str, kind: TextKind) -> list[Evidence]:
    """One for each time that the words are said, or for each stretch for which they stay on screen."""
    if not (wanted := terms_of(words)):
        return []
    found: list[Evidence] = []
    for footage in inquiry.scope:
        for text in footage.library.contents.texts(footage.video.id, kind, footage.span):
            if wanted <= terms_of(text.text):
                times = len(re.findall(rf"\b{re.escape(words)}", text.text, re.IGNORECASE))
                lines = [line for line in text.text.splitlines() if wanted & terms_of(line)]
                item = inquiry.cite(footage, text, "\n".join(lines), source=kind)
                found += [item] * (max(1, times) if kind == "speech" else 1)
    inquiry.note("read", f"{len(found)} places in the {kind} text hold: {words}")
    return found if kind == "speech" else _joined(found)


async def appearances(inquiry: Inquiry, what: str, most: int | None = None) -> Appearances:
    """Check the moments that match nearly as well as the best. With `most`, the best few are enough."""
    agent, meter = inquiry.team.global_agent, inquiry.meter
    size, scores = await agent.size(), await score_index(inquiry, what, videos=MOST_VIDEOS)
    moments = await best_moments(inquiry, scores, (most or MOST_CHECKS) + 1)
    heights = [moment.cosine - moments[0].background for moment in moments]
    moments = [
        m for m, height in zip(moments, heights, strict=True) if height >= ALIKE[size.name] * heights[0]
    ]
    odds: list[float] = []
    step = MOST_CHECKS if size.plans else AT_ONCE
    for first in range(0, min(len(moments), most or MOST_CHECKS), step):
        batch = moments[: most or MOST_CHECKS][first : first + step]
        if "reflection" in inquiry.without:
            odds += [0.5] * len(batch)
            continue
        while batch and not meter.affords(frames=len(batch), calls=1 + (1 if size.plans else len(batch))):
            batch.pop()
        odds += await agent.which_show(meter, what, [moment.frame for moment in batch])
        if len(odds) < first + step:
            break
    for moment, probability in zip(moments, odds, strict=False):
        inquiry.note("reflect", f"Checked a window for: {what}", moment.footage, moment.window, probability)
    passed = _passing(moments[: len(odds)], odds, alone=size.judges_alone)
    found = [
        inquiry.cite(m.footage, m.window, what, probability, frames=[m.frame]) for m, probability in passed
    ]
    unchecked = 0.0 if most else sum(moment.window.length_s for moment in moments[len(odds) :])
    covered = 1 - min(1.0, unchecked / sum(footage.span.length_s for footage in inquiry.scope))
    return Appearances(_joined(found), min(covered, len(scores) / len(inquiry.scope)))


def log_odds(probability: float) -> float:
    probability = min(max(probability, 1e-4), 1 - 1e-4)
    return math.log(probability / (1 - probability))


def _passing(moments: Sequence[Moment], odds: Sequence[float], *, alone: bool) -> list[tuple[Moment, float]]:
    """Best first."""
    scores = [log_odds(one) + ODDS_PER_COSINE * m.cosine for m, one in zip(moments, odds, strict=True)]
    order = sorted(range(len(scores)), key=lambda row: -scores[row])
    kept = [row for row in order if (odds[row] >= 0.5 if alone else scores[row] >= max(scores) - MARGIN)]
    return [(moments[row], odds[row]) for row in kept]


def _joined(items: Sequence[Evidence]) -> list[Evidence]:
    """Those that touch are one appearance, which takes the place of the first of them."""
    kept: list[Evidence] = []
    for item in items:
        near = item.widened(SAME_APPEARANCE_S)
        group = [known for known in kept if known.video.id == item.video.id and known.overlaps(near)]
        place = kept.index(group[0]) if group else len(kept)
        kept = [known for known in kept if known not in group]
        group.append(item)
        start_s, end_s = min(one.start_s for one in group), max(one.end_s for one in group)
        kept.insert(place, replace(group[0], start_s=start_s, end_s=end_s))
    return kept
