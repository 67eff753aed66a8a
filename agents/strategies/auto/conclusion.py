"""Turns what was examined or measured into the final answer."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from string import ascii_uppercase

import numpy as np

from agents.footage import Footage
from agents.inquiry import Inquiry
from agents.notes import page_note
from agents.question import Answer
from memory.files.frames import Frame
from memory.records import Span

# The picture encoder's opinion of the options, in log-odds for each unit of cosine.
OPTION_WEIGHT = 80.0
NEARBY_S = 15.0


async def from_frames(inquiry: Inquiry, footage: Footage, window: Span, frames: Sequence[Frame]) -> Answer:
    """A small reasoner only loses detail, so the eyes answer. A large one gets all that is known."""
    segment = next((s for s in footage.timeline.segments_in(window) if s.holds(frames[0].time_s)), None)
    page = await inquiry.stored_page(footage, segment) if segment else None
    inquiry.unpaged += [(footage, segment)] if segment and not page else []
    inquiry.note("look", f"Looking at {len(frames)} frames", footage, window)
    reasoner, quotes = inquiry.team.reasoner, await inquiry.quotes(footage, window)
    if ((await reasoner.profile()).size.name == "small") or not inquiry.meter.has_room(
        frames=len(frames), calls=2
    ):
        return await _look(inquiry, footage, window, frames, quotes)
    notes = []
    if not reasoner.sees:
        look = await _look(replace(inquiry, silent=True), footage, window, frames, quotes)
        notes.append(f"Seen, for this question: {look.text}")
    if page:
        notes.append(
            await asyncio.to_thread(page_note, inquiry.dependencies.library.contents, footage.video.id, page)
        )
    return await inquiry.reason([*notes, *quotes], frames)


async def _look(
    inquiry: Inquiry, footage: Footage, window: Span, frames: Sequence[Frame], quotes: Sequence[str]
) -> Answer:
    """A small model is thrown by quotes, and its choice gains from the picture encoder's second opinion."""
    if (await inquiry.team.global_agent.profile()).size.name != "small":
        return await inquiry.look(frames, quotes)
    answer, question, timeline = await inquiry.look(frames), inquiry.question, footage.timeline
    rows = footage.rows(window.widened(NEARBY_S)) or list(timeline.stills_in(window))
    if not (answer.odds and rows):
        return answer
    wordings = [f"{question.text} {option}" for option in question.options]
    vectors = await asyncio.to_thread(inquiry.dependencies.library.pictures.embed_texts, wordings)
    matches = (timeline.vectors[rows] @ vectors.T).max(axis=0)
    letter = ascii_uppercase[int((np.log(np.add(answer.odds, 1e-9)) + OPTION_WEIGHT * matches).argmax())]
    if letter != answer.choice:
        inquiry.note("look", f"The eyes chose {answer.choice}, but the index favours {letter} more strongly")
    return Answer(question.option(letter), letter)


async def from_facts(
    inquiry: Inquiry, facts: Sequence[str], option: int | None = None, frames: Sequence[Frame] = ()
) -> Answer:
    """Measured facts are the answer as they stand. `option` is the choice that fits them, if it is known.

    A large reasoner words the answer itself. A small one is asked only to match the facts to an option.
    """
    question, small = inquiry.question, ((await inquiry.team.reasoner.profile()).size.name == "small")
    measured = Answer(" ".join(facts), None if option is None else ascii_uppercase[option])
    if (small and (measured.choice or not question.options)) or not inquiry.meter.has_room(frames=0, calls=1):
        return measured
    if inquiry.gaps() and not question.options:  # its own words might drop an "at least"
        return measured
    answer = await inquiry.reason(facts, frames)
    return replace(answer, text=measured.text) if question.options else answer
