"""Questions about one moment: a detail in it, when it is, or what happens at a named time."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from agents.inquiry import Inquiry
from agents.options import denial
from agents.question import Answer, Finding
from agents.strategies.auto import conclusion, movement
from agents.strategies.auto.plan import Plan, scene_of
from agents.strategies.auto.reading import as_stated, source_of
from agents.strategies.auto.sighting import (
    FOUND,
    Sighting,
    descend,
    find,
    joined,
    missing,
    reflect,
    search,
    zoom_in,
)
from memory.files.frames import Frame
from memory.search.terms import terms_of

FINAL_FRAMES = {True: 2, False: 8}  # for a small model, and a large one
MORE_WINDOWS = {True: 2, False: 6}
NEARLY = 0.9


async def answer_detail(inquiry: Inquiry, _: Plan) -> Finding:
    scene = await scene_of(inquiry)
    leads = await search(inquiry, scene, inquiry.question.text)
    best = await find(inquiry, scene, leads)
    if best is None or best.confidence < FOUND:
        return await _doubt(inquiry, best)
    inquiry.best_so_far = Finding(
        Answer("This is the likeliest moment."), [best.evidence(scene)], True, best.confidence
    )
    if best.passage:
        return await _read(inquiry, best)
    answer = await conclusion.from_frames(
        inquiry, best.footage, best.window, await _final_frames(inquiry, best)
    )
    return Finding(answer, [best.evidence(f"{inquiry.question.text} {answer.text}")], True, best.confidence)


async def answer_when(inquiry: Inquiry, _: Plan) -> Finding:
    tag = await asyncio.to_thread(inquiry.dependencies.search.motion_tag, inquiry.question.text)
    if tag and "motion" not in inquiry.without:
        return await movement.answer_when_it_moves(inquiry, tag)
    scene = await scene_of(inquiry)
    best = await find(inquiry, scene, await search(inquiry, inquiry.question.text, scene))
    if best is None or best.confidence < FOUND:
        return missing(best)
    if inquiry.question.options or best.passage:
        # "When is the exam?" is answered by what is said, not by when it is said.
        return await _when_in_words(inquiry, best, scene)
    best = await zoom_in(inquiry, scene, best)
    sightings = [best, *await _recurrences(inquiry, scene, best)]
    citations = [sighting.evidence(scene) for sighting in joined(sightings)]
    places = ", and ".join(inquiry.place(citation) for citation in citations)
    return Finding(Answer(f"It is seen {places}."), citations, True, best.confidence)


async def answer_moment(inquiry: Inquiry, _: Plan) -> Finding:
    """The plan has narrowed the scope to the moment, so there is nothing to search for."""
    (footage,), agent = inquiry.scope, inquiry.team.global_agent
    small = (await agent.profile()).size.name == "small"
    said = await inquiry.quotes(footage, footage.span, ["speech"])
    frames = await inquiry.even_frames(
        agent, footage, footage.span, 1 if small and footage.span.length_s < 4 else FINAL_FRAMES[small]
    )
    if not frames and not said:
        return missing(why_not="There is no picture there, and no speech was found.")
    if not frames:
        answer = await inquiry.reason(said)
    else:
        answer = await conclusion.from_frames(inquiry, footage, footage.span, frames)
    if frames and said and small and not inquiry.question.options:  # a small model is not given the speech
        answer = Answer(" ".join([answer.text, *said]))
    return Finding(answer, [inquiry.cite(footage, footage.span, answer.text)])


async def _doubt(inquiry: Inquiry, nearest: Sighting | None) -> Finding:
    """Nothing was found, but a choice is owed. Where the nearest text holds an option, it is read for one."""
    quoted = terms_of(" ".join(nearest.quotes)) if nearest else set()
    options = inquiry.question.options
    named = any(terms_of(option) & quoted for option in options)
    if not (nearest and named and inquiry.meter.has_room(frames=0, calls=2)) or denial(options) is not None:
        return missing(nearest)
    return replace(missing(nearest), answer=await _from_text(inquiry, nearest.quotes))


async def _final_frames(inquiry: Inquiry, best: Sighting) -> list[Frame]:
    """The frame that was examined, then the window's other best frames."""
    profile = await inquiry.team.global_agent.profile()
    count = int(min(FINAL_FRAMES[(profile.size.name == "small")], max(1, inquiry.meter.frames_left)))
    others = [still for still in best.leads.stills(best.window, count) if still != best.still][: count - 1]
    frames = [
        *best.frames,
        *await inquiry.dependencies.frames.of(best.footage.video, others, profile.frame_px),
    ]
    if profile.size.name != "small":  # it can follow an action, so it also gets the frames in between
        frames += await inquiry.even_frames(
            inquiry.team.global_agent, best.footage, best.window, count - len(frames) or 1
        )
        frames = sorted(frames[:count], key=lambda frame: frame.time_s)
    return frames


async def _read(inquiry: Inquiry, best: Sighting) -> Finding:
    """Answer from speech and screen text, and cite the line that the answer came from."""
    reasoner, footage = inquiry.team.reasoner, best.footage
    frames = await inquiry.even_frames(reasoner, footage, best.window, 2) if reasoner.sees else ()
    answer = await _from_text(inquiry, best.quotes, frames)
    line = await asyncio.to_thread(source_of, answer.text, inquiry.question.text, footage, best.section)
    citation = inquiry.cite(footage, line, line.text, best.confidence) if line else best.evidence("")
    return Finding(answer, [citation], True, best.confidence)


async def _from_text(inquiry: Inquiry, quotes: Sequence[str], frames: Sequence[Frame] = ()) -> Answer:
    answer = await inquiry.reason(quotes, frames)
    small = (await inquiry.team.reasoner.profile()).size.name == "small"
    return as_stated(answer, inquiry.question, quotes) if small and not frames else answer


async def _when_in_words(inquiry: Inquiry, best: Sighting, scene: str) -> Finding:
    citation = best.evidence(scene)
    fact = f"{'It comes up' if best.passage else 'It is seen'} {inquiry.place(citation)}."
    if inquiry.question.options:
        answer = await inquiry.reason([*best.quotes, fact], best.frames)
    else:
        answer = Answer(f'{fact[:-1]}: "{" ".join(citation.text.split())}"')
    return Finding(answer, [citation], True, best.confidence)


async def _recurrences(inquiry: Inquiry, scene: str, best: Sighting) -> list[Sighting]:
    """Other windows that match nearly as well and pass reflection, in order of their match."""
    found: list[Sighting] = []
    candidates = descend([best.leads])
    for _ in range(1 + MORE_WINDOWS[((await inquiry.team.global_agent.profile()).size.name == "small")]):
        candidate = await asyncio.to_thread(next, candidates, None)
        if (
            not candidate
            or candidate.score < NEARLY * best.score
            or not inquiry.meter.has_room(frames=2, calls=2)
        ):
            break
        if not any(candidate.window.overlaps(known.window) for known in (best, *found)):
            sighting = await reflect(inquiry, scene, candidate)
            found += [sighting] if sighting.confidence >= NEARLY * best.confidence else []
    return found
