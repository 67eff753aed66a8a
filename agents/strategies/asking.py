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
from agents.options import denial
from agents.question import Answer, Finding
from agents.roles.team import Team
from agents.strategies.auto import auto
from agents.strategies.gopagen import gopagen
from agents.strategies.uniform import uniform
from agents.strategies.zoomv import zoomv

StrategyName = Literal["auto", "gopagen", "zoomv", "uniform"]
NOT_FOUND = "I did not find that in the video."
# The embedded server may first have to download and load its models.
SECONDS = {"embedded": 1800.0, "other": 300.0}


@dataclass(frozen=True)
class Strategy:
    run: Callable[[Inquiry], Awaitable[Finding]]
    small_budget: Budget
    large_budget: Budget


STRATEGIES: dict[StrategyName, Strategy] = {
    "auto": Strategy(auto, Budget(32, 40), Budget(160, 100)),
    "gopagen": Strategy(gopagen, Budget(40, 50), Budget(200, 80)),
    "zoomv": Strategy(zoomv, Budget(160, 100), Budget(800, 100)),
    "uniform": Strategy(uniform, Budget(192, 3), Budget(192, 3)),
}


async def default_budget(team: Team, strategy: StrategyName) -> Budget:
    profile = await team.global_agent.profile()
    budget = STRATEGIES[strategy].small_budget if profile.size is SMALL else STRATEGIES[strategy].large_budget
    return replace(budget, seconds=SECONDS["embedded" if profile.dialect == "embedded" else "other"])


async def ask(inquiry: Inquiry, strategy: StrategyName) -> Finding:
    meter = inquiry.meter
    try:
        async with asyncio.timeout(meter.budget.seconds - meter.seconds):
            finding = await STRATEGIES[strategy].run(inquiry)
    except (BudgetSpentError, TimeoutError):
        meter.cut_short = True
        inquiry.note("stop", "The budget is spent")
        finding = inquiry.best_so_far or Finding(Answer(""), found=False)
    answer = finding.answer
    if inquiry.question.options and not answer.choice:
        answer = replace(answer, choice=await _guess(inquiry))
    if answer.declined or not finding.found:
        finding = replace(finding, found=False, citations=[])
        answer = replace(answer, text=finding.why_not or NOT_FOUND)
    return replace(finding, answer=replace(answer, text=" ".join([answer.text, *inquiry.gaps()])))


async def _guess(inquiry: Inquiry) -> str:
    """A choice is owed even with no evidence: a denial, or else the option nearest to the question."""
    question = inquiry.question
    if (index := denial(question.options)) is not None:
        return ascii_uppercase[index]
    vectors = await asyncio.to_thread(
        inquiry.dependencies.library.words.embed, [question.text, *question.options]
    )
    inquiry.note("guess", "No evidence supports an option, so the choice is a guess")
    return ascii_uppercase[int((vectors[1:] @ vectors[0]).argmax())]
