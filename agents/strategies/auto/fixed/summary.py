"""Answers a question about the whole from the global memory."""

from agents.inquiry import Inquiry
from agents.notes import when
from agents.question import Answer, Finding
from agents.tools.arguments import Overview
from agents.tools.overview import overview

SURENESS = 0.5


async def from_memory(inquiry: Inquiry) -> Finding | None:
    """None if the scope has no summary."""
    if not (parts := (await overview(inquiry, Overview())).evidence):
        return None
    footage, options = inquiry.scope[0], inquiry.question.options
    *_, last = await inquiry.dependencies.global_memory.stored(parts[0].video)
    if len(inquiry.scope) > 1 and not options:
        answer = Answer(" ".join(f"{part.video.name}: {part.text}" for part in parts))
    elif last.level == "video" and footage.span == footage.video.span and not options:
        answer = Answer(last.text)
    else:
        answer = await inquiry.reason([f"{when(part).capitalize()}: {part.text}" for part in parts])
    return Finding(answer, parts, confidence=SURENESS, exhaustive=True)
