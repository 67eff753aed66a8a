"""Answers from frames: all of a short scope, or else the best few windows."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from string import ascii_uppercase

import numpy as np
from scipy.special import expit, softmax

from agents.footage import Footage, IndexScores
from agents.inquiry import Inquiry
from agents.llm.output import log_odds
from agents.llm.prompt import thinned
from agents.options import number_in
from agents.question import Answer, Evidence, Finding
from agents.strategies.auto.fixed.order import beside_anchor
from agents.strategies.premise import Presence, checked
from agents.strategies.support import unsupported
from agents.strategies.wording import Wording
from agents.tools.candidates import score_index
from agents.tools.sampling import EVEN_FRAMES, best_moments, is_short
from memory.files.frames import Frame
from memory.records import Span

WINDOWS, NEARLY = 4, 0.75
# What the index adds to a small model's log-odds of a yes: a share of its own, and a constant for their lean.
INDEX_WEIGHT, LEAN_TO_NO = 0.4, 0.45
# The picture encoder's opinion of the options, in log-odds for each unit of cosine.
OPTION_WEIGHT = 80.0
NEARBY_S = 15.0
QUOTED_CHARS = 300
CANNOT_TELL = "I could not tell from the picture."


async def from_frames(
    inquiry: Inquiry, wording: Wording, scores: Sequence[IndexScores], things: Presence
) -> Finding:
    wording, windows = await beside_anchor(inquiry, wording) or (
        wording,
        await _gather(inquiry, wording, scores),
    )
    frames = sorted((frame for window in windows for frame in window.frames), key=lambda frame: frame.time_s)
    if not frames:
        return Finding.nothing("unknown", "I could not tell: there is no picture there.")
    inquiry.best_so_far = Finding(Answer("These are the likeliest moments."), windows)
    footage = inquiry.footage_of(windows[0])
    inquiry.note("look", f"Looking at {len(frames)} frames", footage, windows[0])
    segments = footage.timeline.segments_in(windows[0])
    inquiry.unpaged += [(footage, segment) for segment in thinned(segments, 1)]
    if wording.form == "yes_no":
        return await _yes_or_no(inquiry, wording, windows, frames)
    question = replace(inquiry.question, text=wording.sentence, wants_all=wording.lists or wording.of_clothes)
    answer = await inquiry.look(frames, question=question)
    if answer.choice:
        answer = await _with_the_encoder(inquiry, answer, footage, windows[0])
    elif not answer.declined:
        known = [
            question.text,
            *await inquiry.quotes(footage, footage.span if is_short(inquiry.scope) else windows[0]),
        ]
        who = wording.text.startswith("who")
        if claims := unsupported(answer.text, known, windows, numbers=False, who=who):
            inquiry.note("check", f"The evidence does not hold: {', '.join(claims)}.")
            return Finding.nothing("unknown", CANNOT_TELL, 0.1)
    sureness = max(answer.odds) if answer.odds else answer.likelihood and answer.likelihood**2
    if not answer.choice:
        partial = wording.form == "count" and (inquiry.gaps() or not is_short(inquiry.scope))
        text = f"At least {count}." if partial and (count := number_in(answer.text)) else answer.text
        answer = replace(answer, text=" ".join([text, *await _remarks(inquiry, wording)]))
    citations = [replace(window, text=window.text or answer.text) for window in windows]
    return Finding(answer, citations, confidence=sureness and sureness * float(expit(things.odds)))


async def _remarks(inquiry: Inquiry, wording: Wording) -> list[str]:
    """That a list or count may be partial; and to "what happens here?", the few words that are said there."""
    short = is_short(inquiry.scope)
    if wording.lists or (wording.form == "count" and not short):
        return ["That is in the frames that I looked at, so there may be more."]
    if not (short and wording.about_the_whole):
        return []
    said = await inquiry.quotes(inquiry.scope[0], inquiry.scope[0].span, ["speech"])
    return [note for note in said if len(note) <= QUOTED_CHARS]


async def _gather(inquiry: Inquiry, wording: Wording, scores: Sequence[IndexScores]) -> list[Evidence]:
    agent, scope = inquiry.team.global_agent, inquiry.scope
    moments = await best_moments(inquiry, scores, WINDOWS) if wording.subject or len(scope) > 1 else []
    if moments and len(scope) > 1:  # frames of two videos would blend into one scene
        scope = [moments[0].footage]
        moments = [moment for moment in moments if moment.footage is scope[0]]
    footage = scope[0]
    if is_short(scope) or not moments:
        frames = await inquiry.even_frames(agent, footage, footage.span, EVEN_FRAMES)
        whole = inquiry.cite(footage, footage.span, "", frames=frames)
        if not moments or footage.shot_count < 2:
            return [whole]
        best = moments[0]
        missed = not any(best.window.holds(frame.time_s) for frame in frames)
        return [inquiry.cite(footage, best.window, "", frames=[best.frame] * missed), whole]
    least = moments[0].background + NEARLY * (moments[0].odds - moments[0].background)
    return [inquiry.cite(footage, m.window, "", frames=[m.frame]) for m in moments if m.odds >= least]


async def _yes_or_no(
    inquiry: Inquiry, wording: Wording, windows: Sequence[Evidence], frames: Sequence[Frame]
) -> Finding:
    agent = inquiry.team.global_agent
    said = await agent.affirms(inquiry.meter, wording.sentence.rstrip("?"), frames)
    odds = log_odds(said.yes)
    if wording.subject and not (await agent.size()).judges_alone:
        for best in await best_moments(inquiry, await score_index(inquiry, wording.subject), 1):
            odds += INDEX_WEIGHT * best.odds + LEAN_TO_NO
    inquiry.note("reflect", f"The frames say yes by {said.yes:.2f}", score=float(expit(odds)))
    confidence = float(expit(0.3 + abs(odds)))
    citations = [replace(window, text=window.text or wording.sentence) for window in windows]
    if odds > 0:
        return Finding(Answer(f"Yes. See it {inquiry.place(citations[0])}."), citations, "yes", confidence)
    return Finding(Answer(f"No. {checked(inquiry)}"), citations, "no", confidence, exhaustive=True)


async def _with_the_encoder(inquiry: Inquiry, answer: Answer, footage: Footage, window: Span) -> Answer:
    """A small model's choice gains from the picture encoder's opinion of the options."""
    question, rows = inquiry.question, footage.rows(window.widened(NEARBY_S))
    if not rows or (await inquiry.team.global_agent.size()).judges_alone:
        return answer
    wordings = [f"{question.text} {option}" for option in question.options]
    vectors = await asyncio.to_thread(inquiry.dependencies.library.pictures.embed_texts, wordings)
    matches = (footage.timeline.vectors[rows] @ vectors.T).max(axis=0)
    odds = softmax(np.log(np.add(answer.odds, 1e-9)) + OPTION_WEIGHT * matches)
    letter = ascii_uppercase[int(odds.argmax())]
    return Answer(question.option(letter), letter, odds.tolist())
