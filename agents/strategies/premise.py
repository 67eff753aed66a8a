"""Checks that the things which a question takes for granted are there. A small model would play along."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from agents.concurrency import together
from agents.footage import IndexScores
from agents.inquiry import Inquiry
from agents.llm.output import log_odds
from agents.notes import when
from agents.question import Finding
from agents.strategies.wording import Wording
from agents.strategies.wording.phrases import as_seen
from agents.tools.candidates import score_index
from agents.tools.sampling import EVEN_FRAMES, best_moments, is_short
from memory.search.terms import terms_of

MOST_THINGS, MOMENTS = 3, 2
# The log-odds of a small model's two looks and of the index add up to this much too little.
LEAN_TO_NO = 4.85
# Among many shots, one resembles any single word. From the first count to the second, the index's log-odds
# for the question's whole subject gain their weight.
FEW_SHOTS, MANY_SHOTS = 20, 400
SUBJECT_WEIGHT, EVEN_SUBJECT = 2.0, 0.25


@dataclass(frozen=True)
class Presence:
    """Of the least likely of a question's things."""

    thing: str = ""
    odds: float = 6.0
    """Log-odds that it is there."""

    @property
    def absent(self) -> bool:
        return self.odds < 0


async def presence(inquiry: Inquiry, wording: Wording) -> Presence:
    """What an earlier answer spoke of is not doubted."""
    granted = terms_of(" ".join(answer for _, answer in inquiry.question.history if not _denies(answer)))
    things = [thing for thing in wording.things if not terms_of(thing.split()[-1]) <= granted]
    things = list(dict.fromkeys(map(as_seen, things)))
    things = [] if "reflection" in inquiry.without else sorted(things, key=len)[-MOST_THINGS:]
    found, doubt = [Presence()], await _chance_match(inquiry, wording) if things else 0.0
    for thing in things:
        if not inquiry.meter.affords(frames=2 * EVEN_FRAMES + 1, calls=4):
            break
        found.append(await _present(inquiry, thing, doubt))
        if found[-1].absent:
            break
    return min(found, key=lambda one: one.odds)


def denied(inquiry: Inquiry, wording: Wording, things: Presence) -> Finding:
    text = f"I saw no {things.thing}. {checked(inquiry)}"
    confidence = float(expit(0.5 - things.odds / 2))
    if wording.form == "yes_no":
        return Finding.nothing("no", f"No. {text}", confidence)
    return Finding.nothing("not_found", f"I did not find that. {text}", confidence)


def checked(inquiry: Inquiry) -> str:
    scope = inquiry.scope
    if is_short(scope):
        return f"I looked at evenly spaced frames {when(scope[0].span)}."
    searched = when(scope[0].span) if len(scope) == 1 else f"of {inquiry.video_count} videos"
    return f"I searched the index {searched} and looked at the likeliest moments."


async def _chance_match(inquiry: Inquiry, wording: Wording) -> float:
    """The log-odds to take off each thing in a varied scope."""
    if is_short(inquiry.scope) or not wording.subject:
        return 0.0
    scores = await score_index(inquiry, wording.subject)
    shots = [one.footage.shot_count for one in scores]
    variety = np.interp(
        np.log1p(np.mean(shots) * len(inquiry.scope)), np.log([FEW_SHOTS, MANY_SHOTS]), [0, 1]
    )
    return float(variety * SUBJECT_WEIGHT * (EVEN_SUBJECT - _best_odds(inquiry, scores)))


def _best_odds(inquiry: Inquiry, scores: Sequence[IndexScores]) -> float:
    """Of any still or crop."""
    best = [one.cosines[one.footage.rows(one.footage.span)].max(initial=0.0) for one in scores]
    return float(inquiry.dependencies.search.picture_odds(np.array(best, np.float32)).max())


def _denies(answer: str) -> bool:
    return bool({"no", "not"} & terms_of(answer))


async def _present(inquiry: Inquiry, thing: str, doubt: float) -> Presence:
    agent, meter, scope = inquiry.team.global_agent, inquiry.meter, inquiry.scope
    scores = await score_index(inquiry, thing)
    if not (moments := await best_moments(inquiry, scores, MOMENTS)):
        return Presence()
    best = moments[0]
    frames = [moment.frame for moment in moments]
    if is_short(scope):
        frames = await inquiry.even_frames(agent, scope[0], scope[0].span, EVEN_FRAMES)
    in_all, in_best = await together(
        agent.affirms(meter, f"Can you see any {thing} in the video", frames),
        agent.shows(meter, f"any {thing}", [best.frame]),
    )
    index_odds = max(best.odds, _best_odds(inquiry, scores))
    looks = log_odds(in_all.yes), log_odds(in_best.yes)
    odds = max(looks) if (await agent.size()).judges_alone else sum(looks) + index_odds + LEAN_TO_NO - doubt
    inquiry.note("reflect", f"Looked for any {thing}", best.footage, best.window, float(expit(odds)))
    return Presence(thing, odds)
