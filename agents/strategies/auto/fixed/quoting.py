"""Questions that the words themselves answer best. A small model would only garble them."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, groupby

from agents.inquiry import Inquiry
from agents.notes import dialogue, when
from agents.question import Answer, Evidence, Finding
from agents.strategies.auto.fixed.excerpt import SCREEN_CHARS, SPEECH_CHARS
from agents.strategies.auto.fixed.speakers import Speech
from agents.strategies.auto.fixed.summary import from_memory
from agents.strategies.wording import Wording
from agents.tools.read import texts_in
from agents.tools.sampling import is_short
from memory.records import Span

BESIDE_S = 20.0
MOST_PLACES = 2
PAUSE_S = 1.5
SURENESS = 0.8


async def all_that_is_said(inquiry: Inquiry, wording: Wording) -> Finding | None:
    """Its first or last words; all of it, if that is short; or else its summary."""
    footage = inquiry.scope[0]
    cues = await asyncio.to_thread(texts_in, footage, footage.span, ["speech"])
    cues = cues[_edge(wording)]
    said = dialogue(cues)
    if len(inquiry.scope) > 1 or not 0 < len(said) <= SPEECH_CHARS:
        return await from_memory(inquiry)
    answer = await inquiry.reason([f'Said: "{said}"']) if inquiry.question.options else Answer(f'"{said}"')
    whole = replace(cues[0], end_s=cues[-1].end_s)
    return Finding(answer, [inquiry.cite(footage, whole, said, source="speech")], confidence=0.8)


async def all_that_they_say(inquiry: Inquiry, wording: Wording, theirs: Speech) -> Finding:
    """A speaker's words, each stretch cited by itself, so that no citation spans another's turn."""
    cues = theirs.cues[_edge(wording)]
    fitting = sum(chars <= SPEECH_CHARS for chars in accumulate(len(cue.words) for _, cue in cues))
    stretches: list[Evidence] = []
    for footage, ours in groupby(cues[: max(1, fitting)], key=lambda pair: pair[0]):
        wanted, near = (
            {cue for _, cue in ours},
            await asyncio.to_thread(texts_in, footage, footage.span, ["speech"]),
        )
        for turn in (list(run) for is_theirs, run in groupby(near, wanted.__contains__) if is_theirs):
            said = dialogue(turn) if len(theirs.names) > 1 else " ".join(cue.words for cue in turn)
            stretches.append(
                inquiry.cite(footage, Span(turn[0].start_s, turn[-1].end_s), said, source="speech")
            )
    quotes = [f'Said {inquiry.place(stretch)}: "{stretch.text}"' for stretch in stretches]
    if inquiry.question.options:
        return Finding(await inquiry.reason(quotes), stretches, confidence=SURENESS)
    more = f" That is the first {max(1, fitting)} of their {len(cues)} segments." * (
        max(1, fitting) < len(cues)
    )
    return Finding(Answer(" ".join(quotes) + more), stretches, confidence=SURENESS)


def _edge(wording: Wording) -> slice:
    """The cues that "the first words" or "at the end" asks for. Otherwise all."""
    edge = re.search(r"\b(?:(first|start|beginning)|last|end)\b", wording.text)
    return slice(None) if not edge else slice(2) if edge[1] else slice(-2, None)


async def all_that_is_written(inquiry: Inquiry, wording: Wording) -> Finding | None:
    """Each line once. None if there is too much of it, or if the question asks for one part."""
    footage = inquiry.scope[0]
    whole = re.search(r"\b(?:writ\w+|text|says?)\b", wording.text)
    if not (whole and wording.form == "words" and is_short(inquiry.scope)) or inquiry.question.options:
        return None
    screens = await asyncio.to_thread(texts_in, footage, footage.span, ["screen"])
    written = " / ".join(dict.fromkeys(line for screen in screens for line in screen.text.splitlines()))
    if not 0 < len(written) <= SCREEN_CHARS:
        return None
    citations = [inquiry.cite(footage, screen, screen.text, source="screen") for screen in screens]
    return Finding(Answer(f'"{written}"'), citations, confidence=SURENESS)


def said_about(inquiry: Inquiry, places: Sequence[Evidence], speakers: Sequence[str]) -> Finding | None:
    """The sentences that name a subject, each with the one that follows. None if it comes up all the time."""
    places = list({(place.video.id, place.start_s): place for place in places}.values())
    if not 0 < len(places) <= MOST_PLACES or inquiry.question.options:
        return None
    quotes = []
    for place in places:
        footage = inquiry.footage_of(place)
        cues = texts_in(footage, Span(place.middle_s, place.end_s + PAUSE_S), ["speech"], speakers)[:2]
        said = dialogue(cues)
        quotes.append(inquiry.cite(footage, replace(cues[0], end_s=cues[-1].end_s), said, source="speech"))
    text = " ".join(f'Said {inquiry.place(quote)}: "{quote.text}"' for quote in quotes)
    return Finding(Answer(text), quotes, confidence=SURENESS)


def next_words(inquiry: Inquiry, anchor: Evidence, speakers: Sequence[str], *, after: bool) -> Finding:
    footage = inquiry.footage_of(anchor)
    side = (
        Span(anchor.end_s, anchor.end_s + BESIDE_S)
        if after
        else Span(anchor.start_s - BESIDE_S, anchor.start_s)
    )
    cues = texts_in(footage, side, ["speech"], speakers)
    if not (cues := cues[:2] if after else cues[-2:]):
        return Finding.nothing("not_found", f"No speech was found {when(side.within(footage.span))}.", 0.7)
    citations = [inquiry.cite(footage, cue, cue.text, source="speech") for cue in cues]
    citations += [] if speakers else [anchor]  # which may be someone else's words
    return Finding(Answer(f'"{dialogue(cues)}"'), citations, confidence=0.7)
