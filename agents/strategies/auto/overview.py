"""Questions about the whole, answered from the global memory."""

import asyncio

from agents.inquiry import Inquiry
from agents.notes import summary_note
from agents.question import Answer, Finding
from agents.strategies.auto.detail import answer_moment
from agents.strategies.auto.plan import MOMENT_S, Plan
from agents.strategies.auto.sighting import missing
from memory.records import Span

FRAMES = 24
QUOTED_CHARS = 1500
NO_SPEECH = "No speech was found there."


async def answer_summary(inquiry: Inquiry, plan: Plan) -> Finding:
    (footage,), reasoner = inquiry.scope, inquiry.team.reasoner
    summaries = await inquiry.dependencies.global_memory.stored(footage.video)
    chapters = [s for s in summaries if s.level == "chapter" and footage.span.holds(s.middle_s)]
    is_whole = footage.span == footage.video.span
    if not chapters or (footage.span.length_s <= MOMENT_S and not is_whole):
        return await answer_moment(inquiry, plan)
    inquiry.note("memory", f"Reading {len(chapters)} chapters of the global memory", footage, footage.span)
    profile, whole = await reasoner.profile(), summaries[-1]
    if (
        (profile.size.name == "small")
        and whole.level == "video"
        and is_whole
        and not inquiry.question.options
    ):
        answer = Answer(whole.text)
    else:
        stills = (
            footage.timeline.key_stills(footage.span, FRAMES)
            if reasoner.sees and profile.size.name != "small"
            else []
        )
        frames = await inquiry.dependencies.frames.of(footage.video, stills, profile.frame_px)
        answer = await inquiry.reason([summary_note(chapter) for chapter in chapters], frames)
    return Finding(answer, [inquiry.cite(footage, chapter, chapter.text) for chapter in chapters])


async def answer_speech(inquiry: Inquiry, plan: Plan) -> Finding:
    """What is said: word for word if that is short, and otherwise in summary."""
    (footage,) = inquiry.scope
    cues = await asyncio.to_thread(
        inquiry.dependencies.library.contents.texts, footage.video.id, "speech", footage.span
    )
    if not cues:
        return missing(why_not=NO_SPEECH)
    said = " ".join(cue.text for cue in cues)
    if len(said) > QUOTED_CHARS:
        return await answer_summary(inquiry, plan)
    answer = await inquiry.reason([f'Said: "{said}"']) if inquiry.question.options else Answer(f'"{said}"')
    return Finding(answer, [inquiry.cite(footage, Span(cues[0].start_s, cues[-1].end_s), said)])
