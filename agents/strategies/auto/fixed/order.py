"""Before and after: find each event, and compare or look beside its time."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, pairwise
from string import ascii_uppercase

from agents.inquiry import Inquiry
from agents.options import option_named
from agents.question import Answer, Evidence, Finding
from agents.strategies.premise import presence
from agents.strategies.wording import Wording, read
from agents.strategies.wording.phrases import subject_of
from agents.tools.appearances import appearances
from agents.tools.sampling import is_short
from memory.records import Span

BESIDE_S, BESIDE_FRAMES = 8.0, 4
MOST_EVENTS = 8
SURENESS = 0.6
_RELATION = re.compile(
    r"\b(?:(after|once|later(?: in the \w+)? than)|before|earlier(?: in the \w+)? than)\b([^,?]*)"
)
_RANK = re.compile(r"\b(?:(first|earliest|soonest)|last|latest)\b(?! (?!to\b)\w)")
_EITHER = re.compile(r"(.*)\b(?:before or after|after or before)\b(.*)")
_STEPS = re.compile(r"\s*(?:[,;]\s*(?:and )?(?:then )?|\b(?:and )?then\b|->|\u2192)\s*")


async def of_events(inquiry: Inquiry, wording: Wording) -> Finding | None:
    """None unless the question puts events in order that it, or its options, name."""
    options, text = inquiry.question.options, wording.text
    if wording.about_speech:
        return None
    if (either := _EITHER.match(text)) and all(names := [subject_of(part) for part in either.groups()]):
        if len(events := await _locate(inquiry, names)) < 2:
            return Finding.nothing("not_found", "I did not find both, so I cannot put them in order.")
        said = "before, earlier" if _precedes(inquiry, *events) else "after, later"
        return _stated(inquiry, events, option_named(said, options) if options else None)
    sequences = [[step.strip(" .").lower() for step in _STEPS.split(option) if step] for option in options]
    if sequences and all(len(steps) > 1 and set(steps) == set(sequences[0]) for steps in sequences):
        events = await _locate(inquiry, sequences[0])
        place = {event.text: inquiry.order_of(event) for event in events}
        in_order = [
            sum(place[a] < place[b] for a, b in combinations(filter(place.get, s), 2)) for s in sequences
        ]
        return _stated(inquiry, events, in_order.index(max(in_order)))
    rank, relation = _RANK.search(text), _RELATION.search(text)
    if rank and not options and " or " in text:
        options = [name for part in text[rank.end() :].split(" or ") if (name := subject_of(part))]
    if len(options) < 2 or wording.form != "words" or not (rank or relation):
        return None
    if not (anchor := subject_of(relation[2]) if relation else ""):
        if wording.things and inquiry.question.options:  # it asks about them, and not about the options
            return None
        forward = bool(rank[1]) if rank else not (relation and relation[1])
        events = sorted(await _locate(inquiry, options), key=inquiry.order_of, reverse=not forward)
    elif is_short(inquiry.scope):
        return None
    else:
        forward, events = bool(relation and relation[1]), await _locate(inquiry, [anchor, *options])
        events.sort(key=inquiry.order_of, reverse=not forward)
        at = next((at for at, event in enumerate(events) if event.text == anchor), len(events))
        events = events[at : at + 2][::-1]
    if len(events) < 2:
        return None
    return _stated(inquiry, events, options.index(events[0].text) if inquiry.question.options else None)


async def beside_anchor(inquiry: Inquiry, wording: Wording) -> tuple[Wording, list[Evidence]] | None:
    """For "what happens after X?": the rest of the question, and the frames on that side of X."""
    relation = _RELATION.search(wording.text)
    if not (relation and wording.form == "words" and (scene := subject_of(relation[2]))):
        return None
    if is_short(inquiry.scope) and len(inquiry.scope[0].timeline.shots) < 3:  # its frames tell the story
        return None
    if not (found := await _locate(inquiry, [scene])):
        return None
    anchor, footage = found[0], inquiry.footage_of(found[0])
    side = (
        Span(anchor.end_s, anchor.end_s + BESIDE_S)
        if relation[1]
        else Span(anchor.start_s - BESIDE_S, anchor.start_s)
    )
    side = side.within(footage.span)
    if side.length_s < 0.5:  # the anchor runs to the edge, so its own end must do
        side = Span(anchor.middle_s, anchor.end_s) if relation[1] else Span(anchor.start_s, anchor.middle_s)
    frames = await inquiry.even_frames(inquiry.team.global_agent, footage, side, BESIDE_FRAMES)
    # A small model would repeat the anchor, in place of saying what it sees.
    rest = read(
        re.sub(r"\b(?:right|just)\s*$", "", wording.text[: relation.start()]) + wording.text[relation.end() :]
    )
    return rest, [inquiry.cite(footage, side, "", frames=frames), replace(anchor, frames=())]


async def _locate(inquiry: Inquiry, names: Sequence[str]) -> list[Evidence]:
    """The best appearance of each event that is found. Its text is the event's name."""
    inquiry.meter.cut_short |= len(names) > MOST_EVENTS
    there = [name for name in names[:MOST_EVENTS] if not (await presence(inquiry, read(name))).absent]
    return [event for name in there for event in (await appearances(inquiry, name, 2)).found[:1]]


def _precedes(inquiry: Inquiry, one: Evidence, other: Evidence) -> bool:
    return inquiry.order_of(one) < inquiry.order_of(other)


def _stated(inquiry: Inquiry, events: Sequence[Evidence], option: int | None) -> Finding | None:
    facts = [
        f"{a.text.capitalize()} comes {'before' if _precedes(inquiry, a, b) else 'after'} {b.text}."
        for a, b in pairwise(events)
    ]
    answer = Answer(" ".join(facts), None if option is None else ascii_uppercase[option])
    return Finding(answer, events, confidence=SURENESS) if facts else None
