"""A small model cannot plan, so the order is fixed: narrow the scope, read, look, and answer."""

from dataclasses import replace

from agents.inquiry import Inquiry
from agents.question import Finding
from agents.strategies.auto.fixed import measuring, order, pictures, reading, timing
from agents.strategies.auto.fixed.narrowing import narrow
from agents.strategies.auto.fixed.summary import from_memory
from agents.strategies.premise import denied, presence
from agents.strategies.rewriting import in_english, stand_alone
from agents.strategies.wording import Wording, is_english, read
from agents.strategies.wording.words import words_of
from agents.tools.candidates import score_index
from agents.tools.sampling import is_short


async def fixed_path(inquiry: Inquiry) -> Finding:
    if not words_of(inquiry.question.text):
        return Finding.nothing("unknown", "I could not tell: the question has no words.")
    await stand_alone(inquiry)
    await in_english(inquiry)
    wording, remark = await narrow(inquiry, read(inquiry.question.text))
    if not is_english(inquiry.question.text):  # its grammar cannot be read
        wording = replace(wording, form="words", things=())
    if not inquiry.scope:
        return Finding.nothing("not_found", remark)
    finding = await _answer(inquiry, wording)
    return replace(finding, answer=replace(finding.answer, text=f"{finding.answer.text} {remark}".strip()))


async def _answer(inquiry: Inquiry, wording: Wording) -> Finding:
    inquiry.note("plan", f"Looking for: {wording.subject or 'whatever is there'}")
    if finding := await _from_what_is_known(inquiry, wording):
        return finding
    scores = await score_index(
        inquiry, *filter(None, [wording.subject, wording.text or inquiry.question.text])
    )
    if finding := await reading.from_text(inquiry, wording, scores):
        return finding
    things = await presence(inquiry, wording)
    if things.absent:
        return denied(inquiry, wording, things)
    if finding := await measuring.of_thing(inquiry, wording) or await timing.from_appearances(
        inquiry, wording
    ):
        return finding
    return await pictures.from_frames(inquiry, wording, scores, things)


async def _from_what_is_known(inquiry: Inquiry, wording: Wording) -> Finding | None:
    """What the length of the scope, the order of events, measured motion or the summary settle."""
    if not wording.subject and wording.form in ("time", "duration"):
        return timing.of_the_scope(inquiry, wording)
    if wording.form == "videos" and (finding := timing.of_the_library(inquiry, wording)):
        return finding
    if finding := await order.of_events(inquiry, wording) or await measuring.of_camera(inquiry, wording):
        return finding
    return await from_memory(inquiry) if wording.about_the_whole and not is_short(inquiry.scope) else None
