"""Works out what a question asks for: its kind, the scene to look for, and the part of the video."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass, replace

from agents.errors import ModelOutputError
from agents.footage import Footage
from agents.inquiry import Inquiry
from agents.strategies.auto.times import INSTANT_S, named_span
from memory.records import Span
from memory.search.terms import terms_of

EDGE_S = 6.0
MOMENT_S = 30.0  # a named range up to this long is looked at; a longer one is searched
SLIVER_S = 0.5  # a shot this short at an edge is a fade or a leader
STEM = 3
GRAMMAR = ("the", "and", "are", "for", "its", "his", "her", "with", "that")
SURELY = 0.9
TRANSLATION = 0.45
ABOUT_EVERY_VIDEO = {"which": "when", "each": "detail"}


@dataclass(frozen=True)
class Plan:
    kind: str
    """A class of `question_kinds.toml`, or `moment` once the scope is narrowed to one."""
    each_video: bool = False


async def make_plan(inquiry: Inquiry) -> Plan:
    """Also makes a follow-up stand alone, and narrows the scope to a time that the question names."""
    if inquiry.question.history:
        await _stand_alone(inquiry)
    odds = await asyncio.to_thread(inquiry.dependencies.intents.probabilities, inquiry.question.text)
    likeliest = next(iter(odds))
    kind, each_video = ABOUT_EVERY_VIDEO.get(likeliest, likeliest), likeliest in ABOUT_EVERY_VIDEO
    if kind == "speech" and inquiry.dependencies.intents.subject(inquiry.question.text):
        kind = "detail"  # it asks about something, not for all that is said
    narrowed = await asyncio.to_thread(
        lambda: [_narrow(footage, inquiry.question.text, kind) for footage in inquiry.scope]
    )
    if any(narrowed):
        instant = all(footage.span.length_s <= INSTANT_S for footage in narrowed if footage)
        kind = (
            "detail" if kind in ("start", "end", "before", "after") or (kind == "when" and instant) else kind
        )
        inquiry.scope = [footage for footage in narrowed if footage and footage.span.length_s > 0]
    brief = all(footage.span.length_s <= MOMENT_S for footage in inquiry.scope)
    if kind == "detail" and (brief or any(narrowed)) and not await names_a_scene(inquiry, SURELY):
        kind = "moment"
    inquiry.note("plan", f"Treating it as a question of the kind '{kind}'")
    return Plan(kind, each_video)


async def names_a_scene(inquiry: Inquiry, least: float = 0.5) -> bool:
    """False for "what happens at 2:10?" and "how does the camera move?", which are about all of the scope."""
    odds = await asyncio.to_thread(inquiry.dependencies.subjects.probabilities, inquiry.question.text)
    return odds["scene"] >= least


async def scene_of(inquiry: Inquiry) -> str:
    """What the frames must show if the question has an answer. The question itself, if no model can say."""
    question, scene = inquiry.question.text, await _rewrite(inquiry, "ranker/scene")
    if scene and ((await inquiry.team.ranker.profile()).size.name == "small"):
        if await asyncio.to_thread(_translates, inquiry, scene):  # small models see and read in English
            english = await _rewrite(inquiry, "ranker/english")
            inquiry.question = replace(inquiry.question, text=english or question)
        else:
            scene = without_inventions(scene, question)
            if scene.split()[:2] == ["a", "camera"]:  # it described the filming, not what is filmed
                scene = inquiry.dependencies.intents.subject(question)
    inquiry.note("plan", f"Looking for: {scene or question}")
    return scene or question


def _translates(inquiry: Inquiry, scene: str) -> bool:
    """Whether a rewrite has the question's meaning in none of its words."""
    question = inquiry.question.text
    if any(len(term) > 2 for term in terms_of(scene) & terms_of(question)):
        return False
    rewritten, asked = inquiry.dependencies.library.words.embed([scene, question])
    return float(rewritten @ asked) >= TRANSLATION


async def events_of(inquiry: Inquiry) -> list[str]:
    """The events that a question about order names."""
    events = await _rewrite(inquiry, "ranker/events")
    return list(dict.fromkeys(event.strip() for event in events.split("|") if event.strip()))


async def _stand_alone(inquiry: Inquiry) -> None:
    question = inquiry.question
    earlier = " ".join(f"{asked} {answered}" for asked, answered in question.history)
    small = (await inquiry.team.ranker.profile()).size.name == "small"
    # A small model drags earlier subjects into a question that needs none of them.
    if (
        small
        and (await asyncio.to_thread(inquiry.dependencies.follow_ups.probabilities, question.text))["alone"]
        > 0.5
    ):
        return
    whole = await _rewrite(inquiry, "ranker/follow_up")
    if whole and not (
        small and without_inventions(whole, f"{earlier} {question.text} what happens") != whole
    ):
        inquiry.question = replace(question, text=whole)
        inquiry.note("plan", f"Read as: {whole}")


async def _rewrite(inquiry: Inquiry, template: str) -> str:
    """Empty if the budget has no room for it, or the model fails at it: a question can do without."""
    key = (template, inquiry.question.text)
    if key not in inquiry.rewrites and inquiry.meter.has_room(frames=0, calls=3):
        with suppress(ModelOutputError):
            inquiry.rewrites[key] = await inquiry.team.ranker.rewrite(
                inquiry.meter, template, inquiry.question
            )
    return inquiry.rewrites.get(key, "")


def without_inventions(rewritten: str, original: str) -> str:
    """A small model tends to answer a question as it rewrites it. Its own words become "something".

    Empty if too little of the original is left.
    """
    known = {term[:STEM] for term in terms_of(original)}
    words = [word for word in re.findall(rf"\w{{{STEM},}}", rewritten) if word not in GRAMMAR]
    invented = [word for word in words if word.casefold()[:STEM] not in known and not word.startswith("some")]
    answers = (terms_of(rewritten) - terms_of(original)) & {"yes", "no", "not", "none"}
    if answers or not terms_of(rewritten) & terms_of(original) or 2 * len(invented) > len(words):
        return ""
    if not invented:
        return rewritten
    any_invented = "|".join(map(re.escape, invented))
    return re.sub(rf"\b(?:an? |the )?(?:{any_invented})\b(?: (?:{any_invented})\b)*", "something", rewritten)


def _narrow(footage: Footage, question: str, kind: str) -> Footage | None:
    """The part that the question names, or None if it names none."""
    named = named_span(question, footage.video.info.duration_s)
    span = named.within(footage.span) if named else footage.span
    if kind == ("after" if named else "start"):
        span, anchor_s = Span(span.start_s, span.start_s + EDGE_S).within(span), span.start_s + SLIVER_S
    elif kind == ("before" if named else "end"):
        span, anchor_s = Span(span.end_s - EDGE_S, span.end_s).within(span), span.end_s - SLIVER_S
    elif named and named.length_s <= INSTANT_S:
        anchor_s = named.middle_s
    else:
        return replace(footage, span=span) if named else None
    if footage.timeline.shots and (shot := footage.timeline.shot_at(anchor_s)).overlaps(span):
        span = span.within(shot)
    return replace(footage, span=span)
