"""The `read` tool."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import replace

from agents.footage import Footage
from agents.inquiry import Inquiry
from agents.tools.arguments import Read
from agents.tools.result import Result
from memory.records import Passage, Span, TextKind

MOST_CHARS = 16_000
LINE_CHARS = 60  # the times beside each text take about this much


async def read(inquiry: Inquiry, arguments: Read) -> Result:
    (footage,) = inquiry.scope
    kinds: Sequence[TextKind] = ("speech", "screen") if arguments.source == "both" else [arguments.source]
    texts = await asyncio.to_thread(texts_in, footage, footage.span, kinds)
    evidence, room, span = [], MOST_CHARS, footage.span
    several = len(await asyncio.to_thread(footage.library.contents.speakers, footage.video.id)) > 1
    for text in texts:
        line = f"{text.speaker}: {text.words}" if several and text.speaker else text.text
        if (room := room - len(line) - LINE_CHARS) < 0 and text.start_s > span.start_s:
            span = Span(span.start_s, text.start_s)
            break
        evidence.append(inquiry.cite(footage, text, line, source=text.kind))
    inquiry.note("read", f"Read {len(evidence)} pieces of speech and screen text", footage, span)
    summary = "This is all of the text there." if texts else "No text was found there."
    if span != footage.span:
        summary = f"The text goes on from start_s={span.end_s:g}."
    return Result(summary, evidence, span.length_s / footage.span.length_s)


def texts_in(
    footage: Footage,
    span: Span,
    kinds: Sequence[TextKind] = ("speech", "screen"),
    speakers: Sequence[str] = (),
) -> list[Passage]:
    """In order of time, and of `speakers` alone if any are named.

    A screen holds only the lines that those just before it lacked.
    """
    contents, span = footage.library.contents, span.within(footage.span)
    found = {kind: contents.texts(footage.video.holder_of(kind), kind, span) for kind in kinds}
    texts = [*found.get("speech", ()), *_new_lines(found.get("screen", ()))]
    texts = [text for text in texts if not speakers or text.speaker in speakers]
    return sorted(texts, key=lambda text: text.start_s)


def _new_lines(screens: Sequence[Passage]) -> Iterator[Passage]:
    recent: list[Passage] = []
    for screen in screens:
        before = [earlier for earlier in recent if earlier.end_s <= screen.start_s]
        last_s = max((earlier.end_s for earlier in before), default=0.0)
        recent = [earlier for earlier in recent if earlier.end_s >= last_s]
        shown = {line.strip() for past in before if past.end_s == last_s for line in past.text.splitlines()}
        if new := [line for line in screen.text.splitlines() if line.strip() not in shown]:
            yield replace(screen, text="\n".join(new))
        recent.append(screen)
