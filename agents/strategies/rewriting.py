"""Rewrites a question so that it stands alone, and for small models so that it is in English."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from agents.errors import ModelOutputError
from agents.inquiry import Inquiry
from agents.strategies.wording import is_english, leans_on_history, read
from agents.strategies.wording.words import content_words

STEM = 3
SAME_MEANING = 0.6


async def stand_alone(inquiry: Inquiry) -> None:
    """A small model drags earlier subjects into a question that needs none, and tends to answer it."""
    question, trusted = inquiry.question, (await inquiry.team.ranker.size()).judges_alone
    if not question.history or not (
        trusted or leans_on_history(question.text) or not is_english(question.text)
    ):
        return
    whole = await _rewrite(inquiry, "ranker/follow_up")
    known = " ".join([question.text, *(text for turn in question.history for text in turn)])
    if whole and (trusted or _stems(whole) <= _stems(known)):
        _read_as(inquiry, whole)
    elif not content_words(question.text) and (subject := read(question.history[-1][0]).subject):
        _read_as(inquiry, f"{question.text.rstrip('?')}: {subject}?")  # "when does that happen?"


async def in_english(inquiry: Inquiry) -> None:
    question = inquiry.question.text
    if not is_english(question) and (english := await _rewrite(inquiry, "ranker/english")):
        asked, written = await asyncio.to_thread(
            inquiry.dependencies.library.words.embed, [question, english]
        )
        if float(asked @ written) >= SAME_MEANING:
            _read_as(inquiry, english)


def _stems(text: str) -> set[str]:
    return {word[:STEM] for word in content_words(text)}


def _read_as(inquiry: Inquiry, text: str) -> None:
    inquiry.question = replace(inquiry.question, text=text)
    inquiry.note("plan", f"Read as: {text}")


async def _rewrite(inquiry: Inquiry, template: str) -> str:
    """Empty if the budget has no room for it, or the model fails at it: a question can do without."""
    if inquiry.meter.has_room(frames=0, calls=2):
        with suppress(ModelOutputError):
            return await inquiry.team.ranker.rewrite(inquiry.meter, template, inquiry.question)
    return ""
