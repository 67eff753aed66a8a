"""The ranker is the small local model: it orders notes by relevance, and rewrites questions."""

from collections.abc import Sequence

from agents.concurrency import together
from agents.llm.prompt import Prompt
from agents.meter import Meter
from agents.question import Question
from agents.roles.agent import Agent


class Ranker(Agent):
    role = "ranker"

    async def relevance(self, meter: Meter, question: str, notes: Sequence[str]) -> list[float]:
        prompts = [Prompt("ranker/relevant", {"question": question}, notes=[note]) for note in notes]
        return [odds.yes for odds in await together(*(self.yes_or_no(meter, prompt) for prompt in prompts))]

    async def rewrite(self, meter: Meter, template: str, question: Question) -> str:
        prompt = Prompt(template, {"question": question.text, "history": question.history})
        return (await self.write(meter, prompt, 48)).splitlines()[0]
