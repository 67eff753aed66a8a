"""Checks that the things which a question takes for granted are there. A small model would play along."""

from dataclasses import dataclass

from scipy.special import expit

from agents.concurrency import together
from agents.inquiry import Inquiry
from agents.notes import when
from agents.question import Finding
from agents.strategies.wording import Wording
from agents.tools.candidates import score_index
from agents.tools.find_all import log_odds
from agents.tools.sampling import EVEN_FRAMES, best_moments, is_short

MOST_THINGS, MOMENTS = 3, 2
# A small model's two looks and the picture encoder's cosine add up to log-odds that a thing is there.
EVEN_COSINE, ODDS_PER_COSINE, LEAN_TO_NO = 0.085, 60.0, 2.6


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
    things = [] if "reflection" in inquiry.without else sorted(wording.things, key=len)[-MOST_THINGS:]
    found = [Presence()]
    for thing in things:
        if not inquiry.meter.affords(frames=2 * EVEN_FRAMES + 1, calls=4):
            break
        found.append(await _present(inquiry, thing))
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
    searched = when(scope[0].span) if len(scope) == 1 else f"of {len(scope)} videos"
    return f"I searched the index {searched} and looked at the likeliest moments."


async def _present(inquiry: Inquiry, thing: str) -> Presence:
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
    crops = (one.cosines[one.footage.rows(one.footage.span)].max(initial=0.0) for one in scores)
    cosine = max(best.cosine, *map(float, crops))
    odds = max(log_odds(in_all.yes), log_odds(in_best.yes))
    if not (await agent.size()).judges_alone:
        odds = (
            log_odds(in_all.yes)
            + log_odds(in_best.yes)
            + ODDS_PER_COSINE * (cosine - EVEN_COSINE)
            + LEAN_TO_NO
        )
    detail = (
        f"Looked for any {thing}: {in_all.yes:.2f} in {len(frames)} frames, {in_best.yes:.2f} in the best"
    )
    inquiry.note(
        "reflect", f"{detail}, which matches by {cosine:.3f}", best.footage, best.window, float(expit(odds))
    )
    return Presence(thing, odds)
