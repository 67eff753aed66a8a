"""Narrows the scope to the part that a question names: a time, or the start or end."""

import asyncio
import re
from dataclasses import replace

from agents.footage import Footage
from agents.inquiry import Inquiry
from agents.notes import when
from agents.strategies import times
from agents.strategies.wording import Wording, read
from memory.records import Span
from memory.search.terms import terms_of

EDGE_S, EDGE_SHARE = 6.0, 1 / 3
SLIVER_S = 0.5  # a shot this short at an edge is a fade or a leader
NO_SUCH_TIME = "The question names a time that the video, or the range asked about, does not have."
_IT = r"(?:it|this|(?:the|this|my) (?:video|clip|film|movie|recording))"
_START = re.compile(
    rf"\b(?:at|in) (?:the )?(?:very )?(?:start|beginning)\b(?! of (?!{_IT}))|"
    rf"\bdoes {_IT} (?:start|begin|open)\b|"
    r"\bfirst (?:thing|scene|shot|words?|(?:few )?seconds)\b"
)
_END = re.compile(
    rf"\b(?:at|in|by) the (?:very )?end\b(?! of (?!{_IT}))|"
    rf"\bdoes {_IT} (?:end|finish)\b|\bthe ending\b|\bend up\b|"
    r"\b(?:last|final) (?:thing|scene|shot|words?|(?:few )?seconds)\b"
)


async def narrow(inquiry: Inquiry, wording: Wording) -> tuple[Wording, str]:
    """Returns what is left of the question, and a remark for the reply."""
    question = inquiry.question.text
    named = [(f, span) for f in inquiry.scope if (span := times.named_span(question, f.video)) is not None]
    if named and not await asyncio.to_thread(_only_spoken_of, question, named):
        parts = await asyncio.to_thread(lambda: [_at(footage, span) for footage, span in named])
        inquiry.scope = [part for part in parts if part.span.length_s > 0]
        if not inquiry.scope:
            return wording, NO_SUCH_TIME
        inquiry.note("plan", "Narrowed to the time that is named", inquiry.scope[0], inquiry.scope[0].span)
        return read(times.without_times(question) or "what happens"), _reading_taken(
            question, inquiry.scope[0]
        )
    edge = _START.search(wording.text) or _END.search(wording.text)
    if edge and wording.form in ("words", "yes_no", "count") and not wording.about_speech:
        rest = read(
            wording.text.replace(edge[0], "") if edge[0].startswith(("at", "in", "by")) else wording.text
        )
        if edge[0].startswith("does"):  # asked how it ends, a small model invents an ending
            plain = wording.form == "words" and not inquiry.question.options
            rest = read("what is shown") if plain else replace(rest, subject="", things=())
        at_start = edge.re is _START
        inquiry.scope = await asyncio.to_thread(lambda: [_edge(f, rest, at_start) for f in inquiry.scope])
        return rest, ""
    return wording, ""


def _only_spoken_of(question: str, named: list[tuple[Footage, Span]]) -> bool:
    """In "who runs the meeting at 3:30?", a time that the video lacks may be one that it speaks of."""
    if any(span.overlaps(footage.span) for footage, span in named):
        return False
    digits = [max(terms_of(clock), key=len) for clock in re.findall(times.CLOCK, question.lower())]
    video_ids = [footage.video.id for footage, _ in named]
    return any(named[0][0].library.contents.postings(term, video_ids, limit=1) for term in digits)


def _at(footage: Footage, named: Span) -> Footage:
    span = named.within(footage.span)
    instant = named.length_s <= times.INSTANT_S
    return replace(footage, span=_in_shot(footage, span, named.middle_s) if instant else span)


def _edge(footage: Footage, wording: Wording, at_start: bool) -> Footage:
    """A few seconds, or where the question names something to find there, a share of the whole."""
    whole = footage.span
    length_s = EDGE_SHARE * whole.length_s if wording.things else min(EDGE_S, EDGE_SHARE * whole.length_s)
    if at_start:
        span, anchor_s = Span(whole.start_s, whole.start_s + length_s), whole.start_s + SLIVER_S
    else:
        span, anchor_s = Span(whole.end_s - length_s, whole.end_s), whole.end_s - SLIVER_S
    return replace(footage, span=span if wording.things else _in_shot(footage, span, anchor_s))


def _in_shot(footage: Footage, span: Span, anchor_s: float) -> Span:
    shot = footage.timeline.shot_at(anchor_s)
    return span.within(shot) if shot.overlaps(span) else span


def _reading_taken(question: str, footage: Footage) -> str:
    """Said only where a time fits the video both as a position and as a time of day."""
    for clock in re.findall(times.CLOCK, question.lower()):
        meant = times.readings(clock, footage.video)
        if len(meant) > 1 and all(span.start_s <= footage.video.span.end_s for span in meant):
            return f"I took {clock} to mean the part {when(footage.span)}."
    return ""
