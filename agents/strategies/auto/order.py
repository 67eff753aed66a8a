"""Questions of order: what comes before or after something, and which of several things comes first."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, pairwise

from agents.concurrency import together
from agents.inquiry import Inquiry
from agents.options import option_named
from agents.question import Finding
from agents.strategies.auto import conclusion
from agents.strategies.auto.plan import Plan, events_of, scene_of
from agents.strategies.auto.sighting import FOUND, Sighting, find, missing, search
from memory.records import Span

NEIGHBOUR_S = 6.0
NEIGHBOUR_FRAMES = {True: 1, False: 6}  # for a small model, and a large one
MOST_EVENTS = 8
RELATIONS = {True: "before, earlier", False: "after, later"}
_STEPS = re.compile(r"\s*(?:[,;]\s*(?:and )?(?:then )?|\b(?:and )?then\b|->|\u2192)\s*")


async def answer_neighbour(inquiry: Inquiry, plan: Plan) -> Finding:
    """Find the anchor. Then take the nearest option on the side asked about, or look at what lies there."""
    scene, after = await scene_of(inquiry), plan.kind == "after"
    anchor = await find(inquiry, scene, await search(inquiry, scene))
    if anchor is None or anchor.confidence < FOUND:
        return missing(anchor)
    footage, window = anchor.footage, anchor.window
    seen = await _locate(inquiry.narrowed([footage]), inquiry.question.options)
    distances = {
        index: (sighting.window.middle_s - window.middle_s) * (1 if after else -1)
        for index, sighting in enumerate(seen)
        if sighting and not window.holds(sighting.window.middle_s)
    }
    if on_side := [index for index, distance in distances.items() if distance > 0]:
        index = min(on_side, key=lambda index: distances[index])
        pair = [(inquiry.question.options[index], seen[index]), (scene, anchor)]
        return await _conclude(inquiry, [(name, sighting) for name, sighting in pair if sighting], index)
    side = (
        Span(window.end_s, window.end_s + NEIGHBOUR_S)
        if after
        else Span(window.start_s - NEIGHBOUR_S, window.start_s)
    )
    if (
        side := side.within(footage.span)
    ).length_s < 0.5:  # the anchor runs to the edge, so its own end must do
        side = Span(window.middle_s, window.end_s) if after else Span(window.start_s, window.middle_s)
    elif footage.timeline.shots:
        side = side.within(footage.timeline.shot_at(side.start_s + 0.4 if after else side.end_s - 0.4))
    agent = inquiry.team.global_agent
    small = (await agent.profile()).size.name == "small"
    if anchor.passage:
        said = await inquiry.quotes(footage, side.widened(NEIGHBOUR_S / 2))
        answer = await inquiry.reason([*anchor.quotes, *(f"Just {plan.kind} that: {note}" for note in said)])
    else:
        # A small model repeats the anchor from the question instead of saying what it sees.
        asked = replace(inquiry.question, text="What is happening here?") if small else inquiry.question
        frames = await inquiry.even_frames(agent, footage, side, NEIGHBOUR_FRAMES[small])
        answer = await conclusion.from_frames(replace(inquiry, question=asked), footage, side, frames)
    return Finding(
        answer, [inquiry.cite(footage, side, answer.text), anchor.evidence(scene)], True, anchor.confidence
    )


async def answer_order(inquiry: Inquiry, plan: Plan) -> Finding:
    options = inquiry.question.options
    if options and plan.kind != "order":
        seen = await _locate(inquiry, options)
        timed = sorted(
            ((inquiry.moment(s.footage, s.window), index) for index, s in enumerate(seen) if s),
            reverse=plan.kind == "last",
        )
        if timed:
            events = [(options[index], sighting) for _, index in timed if (sighting := seen[index])]
            return await _conclude(inquiry, events, timed[0][1])
    sequences = [[step.strip(" .").lower() for step in _STEPS.split(option) if step] for option in options]
    listed = bool(sequences) and all(
        len(steps) > 1 and set(steps) == set(sequences[0]) for steps in sequences
    )
    names = sequences[0] if listed else await events_of(inquiry)
    located = dict(zip(names, await _locate(inquiry, names), strict=False))
    events = [(name, sighting) for name, sighting in located.items() if sighting]
    if len(events) < max(2, len(names) - listed):
        return missing(
            why_not="I did not find each of those events in the video, so I cannot put them in order."
        )
    moments = {name: inquiry.moment(sighting.footage, sighting.window) for name, sighting in events}

    def pairs_in_order(index: int) -> int:
        return sum(
            moments[a] < moments[b] for a, b in combinations([s for s in sequences[index] if s in moments], 2)
        )

    return await _conclude(inquiry, events, max(range(len(options)), key=pairs_in_order) if listed else None)


async def _locate(inquiry: Inquiry, events: Sequence[str]) -> list[Sighting | None]:
    async def one(event: str) -> Sighting | None:
        best = await find(inquiry, event, await search(inquiry, event), tries=2)
        return best if best and best.confidence >= FOUND else None

    inquiry.meter.cut_short |= len(events) > MOST_EVENTS
    return await together(*map(one, events[:MOST_EVENTS]))


async def _conclude(inquiry: Inquiry, events: Sequence[tuple[str, Sighting]], option: int | None) -> Finding:
    """State the order with the events as they were named, the one asked about first."""
    citations = [sighting.evidence(name) for name, sighting in events]
    timed = [(name, inquiry.moment(sighting.footage, sighting.window)) for name, sighting in events]
    facts = [
        f"{_capital(a)} comes {'before' if x < y else 'after'} {b}." for (a, x), (b, y) in pairwise(timed)
    ]
    facts = facts or [f"{_capital(name)} is the only one found." for name, _ in events]
    if option is None and inquiry.question.options and len(timed) == 2:
        option = option_named(RELATIONS[timed[0][1] < timed[1][1]], inquiry.question.options)
    answer = await conclusion.from_facts(inquiry, facts, option)
    return Finding(answer, citations, True, min(sighting.confidence for _, sighting in events))


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]
