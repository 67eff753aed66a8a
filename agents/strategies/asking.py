"""Runs a strategy within its budget, and makes sure that the reply says what was left undone."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from string import ascii_uppercase
from typing import Literal

from agents.errors import BudgetSpentError
from agents.inquiry import Inquiry
from agents.llm.size import SMALL
from agents.meter import Budget
from agents.options import affirmations, denial
from agents.question import Answer, Finding, Verdict
from agents.roles.team import Team
from agents.strategies.auto import auto
from agents.strategies.cameras import cameras_in, on_each_camera
from agents.strategies.gopagen import gopagen
from agents.strategies.rewriting import stand_alone
from agents.strategies.uniform import uniform
from agents.strategies.wording import opening_verdict
from agents.strategies.zoomv import zoomv

StrategyName = Literal["auto", "gopagen", "zoomv", "uniform"]
SAYINGS = {"not_found": "I did not find that in the video.", "unknown": "I could not tell."}
NOT_YET = "I could not tell yet: I did not find that in what is indexed so far."
# The embedded server may first have to download and load its models.
SECONDS = {"embedded": 1800.0, "other": 300.0}


@dataclass(frozen=True)
class Strategy:
    run: Callable[[Inquiry], Awaitable[Finding]]
    small_budget: Budget
    large_budget: Budget


STRATEGIES: dict[StrategyName, Strategy] = {
    "auto": Strategy(auto, Budget(120, 60), Budget(600, 100)),
    "gopagen": Strategy(gopagen, Budget(40, 50), Budget(200, 80)),
    "zoomv": Strategy(zoomv, Budget(160, 100), Budget(800, 100)),
    "uniform": Strategy(uniform, Budget(192, 4), Budget(192, 4)),
}


async def default_budget(team: Team, strategy: StrategyName) -> Budget:
    profile = await team.global_agent.profile()
    budget = STRATEGIES[strategy].small_budget if profile.size is SMALL else STRATEGIES[strategy].large_budget
    return replace(budget, seconds=SECONDS["embedded" if profile.dialect == "embedded" else "other"])


async def ask(inquiry: Inquiry, strategy: StrategyName) -> Finding:
    meter = inquiry.meter
    try:
        async with asyncio.timeout(meter.budget.seconds - meter.seconds):
            if strategy != "auto":
                await stand_alone(inquiry)
            finding = await _run(inquiry, strategy)
    except (BudgetSpentError, TimeoutError):
        meter.cut_short = True
        inquiry.note("stop", "The budget is spent")
        finding = inquiry.best_so_far or Finding.nothing("unknown", SAYINGS["unknown"])
    answer, verdict = finding.answer, _verdict(finding)
    if verdict in ("no", "not_found") and not all(footage.video.searchable for footage in inquiry.scope):
        answer, verdict = Answer(NOT_YET), "unknown"
        finding = replace(finding, confidence=None)
    if answer.declined or not answer.text:
        answer = replace(answer, text=SAYINGS[verdict])
    if inquiry.question.options and not answer.choice:
        answer = replace(answer, choice=ascii_uppercase[await _guess(inquiry, verdict)])
    finding = replace(finding, verdict=verdict)
    if finding.found and not finding.exhaustive:  # what is wrong with other videos does not touch this answer
        cited = {citation.video.id for citation in finding.citations}
        inquiry.scope = [footage for footage in inquiry.scope if footage.video.id in cited]
    if gaps := inquiry.gaps():
        stop = "." * answer.text[-1].isalnum()  # an option's text has none
        answer = replace(answer, text=" ".join([answer.text + stop, *gaps]))
    return replace(finding, answer=answer, citations=finding.citations if finding.found else ())


async def _run(inquiry: Inquiry, strategy: StrategyName) -> Finding:
    """A reasoner that plans can turn from one camera to another by itself."""

    async def run(part: Inquiry) -> Finding:
        finding = await STRATEGIES[strategy].run(part)
        return replace(finding, verdict=_verdict(finding))

    if cameras_in(inquiry.scope) < 2 or (strategy == "auto" and (await inquiry.team.reasoner.size()).plans):
        return await run(inquiry)
    return await on_each_camera(inquiry, run)


def _verdict(finding: Finding) -> Verdict:
    if finding.answer.declined:
        return "not_found"
    return opening_verdict(finding.answer.text) if finding.verdict == "answered" else finding.verdict


async def _guess(inquiry: Inquiry, verdict: Verdict) -> int:
    """A choice is owed even with no evidence: a denial, or else the option nearest to the question."""
    question = inquiry.question
    agreeing = affirmations(question.options)
    if verdict == "yes" and len(agreeing) == 1:
        return agreeing[0]
    if verdict != "yes" and (index := denial(question.options)) is not None:
        return index
    vectors = await asyncio.to_thread(
        inquiry.dependencies.library.words.embed, [question.text, *question.options]
    )
    inquiry.note("guess", "No evidence supports an option, so the choice is a guess")
    likeness = vectors[1:] @ vectors[0]
    likeness[agreeing] += 2 if verdict == "yes" else -2
    return int(likeness.argmax())
