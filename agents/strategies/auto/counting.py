"""Questions of how many times: repetitions of a movement, or separate appearances of a scene."""

import asyncio
import re
from collections.abc import Sequence

from num2words import num2words

from agents.concurrency import together
from agents.footage import IndexScores
from agents.inquiry import Inquiry
from agents.question import Evidence, Finding
from agents.strategies.auto import conclusion
from agents.strategies.auto.plan import Plan, scene_of
from agents.strategies.auto.sighting import (
    FOUND,
    Sighting,
    descend,
    find,
    joined,
    missing,
    reflect,
    search,
    touches,
)
from memory.records import Span
from motion.events import repetition_sets

# A candidate is examined if its match keeps this share of the best one's height above the background.
ALIKE = 0.8
LEAST_SET = 3
AT_ONCE = 8  # reflections; the time left is checked between batches
_NUMBERS = {"none": 0, "never": 0, "once": 1, "twice": 2} | {
    num2words(number): number for number in range(100)
}


async def answer_count(inquiry: Inquiry, plan: Plan) -> Finding:
    scene = await scene_of(inquiry)
    leads = await search(inquiry, scene)
    inquiry.meter.cut_short |= len(leads) < len(inquiry.scope)
    best = await find(inquiry, scene, leads)
    if best is None or best.confidence < FOUND:
        return missing(best)
    citations = []
    if plan.kind == "repeat" and best.still and "motion" not in inquiry.without:
        citations = await asyncio.to_thread(_repetitions, inquiry, best)
        inquiry.note("measure", f"{len(citations)} repetitions are measured", best.footage, best.window)
    if not citations:
        citations = [sighting.evidence(scene) for sighting in await _appearances(inquiry, scene, best, leads)]
    count = len(citations)
    fact = f"{'At least ' if inquiry.gaps() else ''}{count} time{'s' * (count > 1)}"
    facts = [f"{fact}: {', '.join(map(inquiry.place, citations))}."]
    answer = await conclusion.from_facts(inquiry, facts, nearest_option(inquiry.question.options, count))
    return Finding(answer, citations, True, best.confidence)


def nearest_option(options: Sequence[str], count: int) -> int | None:
    """None unless each option states one number."""
    numbers = [
        [
            int(w) if w.isdecimal() else _NUMBERS[w]
            for w in re.findall(r"\d{1,9}|[a-z-]+", option.lower())
            if w.isdecimal() or w in _NUMBERS
        ]
        for option in options
    ]
    if not numbers or any(len(found) != 1 for found in numbers):
        return None
    return min(range(len(options)), key=lambda index: abs(numbers[index][0] - count))


def _repetitions(inquiry: Inquiry, seen: Sighting) -> list[Evidence]:
    """The whole sets that touch the window, since a set may outlast it."""
    footage = seen.footage
    shot = footage.timeline.shot_at(seen.window.middle_s).within(footage.span)
    sets = [
        [Span(one.start_s, one.end_s) for one in run]
        for run in repetition_sets(footage.timeline.blocks_in(shot))
    ]
    ours = [
        span for run in sets if len(run) >= LEAST_SET and any(map(seen.window.overlaps, run)) for span in run
    ]
    ours = [span for span in ours if shot.holds(span.middle_s)]
    return [
        inquiry.cite(footage, span, f"Measured repetition {number}") for number, span in enumerate(ours, 1)
    ]


async def _appearances(
    inquiry: Inquiry, scene: str, best: Sighting, leads: Sequence[IndexScores]
) -> list[Sighting]:
    """Every window that matches nearly as well as the best and passes reflection, in order of time."""
    found, batch = [best], list[Sighting]()
    candidates = descend(leads)

    async def passing() -> list[Sighting]:
        seen = await together(*(reflect(inquiry, scene, candidate) for candidate in batch))
        return [sighting for sighting in seen if sighting.confidence >= FOUND]

    while candidate := await asyncio.to_thread(next, candidates, None):
        if candidate.score < min(FOUND, ALIKE * best.score):
            break
        if bool(candidate.passage) != bool(best.passage) or not _alike(candidate, best):
            continue
        if len(batch) == AT_ONCE or any(touches(candidate, waiting) for waiting in batch):
            found, batch = joined([*found, *await passing()]), []
        if any(touches(candidate, known) for known in found):
            found = joined([*found, candidate])
        elif not inquiry.meter.affords(frames=len(batch) + 2, calls=len(batch) + 2):
            break
        else:
            batch.append(candidate)
    found = joined([*found, *await passing()])
    return sorted(found, key=lambda sighting: inquiry.moment(sighting.footage, sighting.window))


def _alike(candidate: Sighting, best: Sighting) -> bool:
    if not (candidate.still and best.still):
        return candidate.score >= ALIKE * best.score
    background = best.leads.background
    return candidate.leads.cosine(candidate.still) - background >= ALIKE * (
        best.leads.cosine(best.still) - background
    )
