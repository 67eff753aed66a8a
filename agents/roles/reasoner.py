"""The reasoning agent compresses, judges and gives the answer."""

from collections.abc import Sequence
from string import ascii_uppercase

from agents.llm.endpoint import Endpoint, OnToken
from agents.llm.output import Odds
from agents.llm.prompt import Prompt
from agents.meter import Meter
from agents.options import option_named
from agents.question import Answer, Question
from agents.roles.agent import Agent
from memory.files.frames import Frame


class Reasoner(Agent):
    role = "reasoning"

    def __init__(self, endpoint: Endpoint, *, sees: bool) -> None:
        super().__init__(endpoint)
        self.sees = sees
        """Whether it may be sent frames."""

    async def compress(
        self, meter: Meter, notes: Sequence[str], question: str | None, max_tokens: int
    ) -> str:
        return await self.write(
            meter, Prompt("reasoning/compress", {"question": question}, notes=notes), max_tokens
        )

    async def conclude(
        self,
        meter: Meter,
        question: Question,
        notes: Sequence[str],
        frames: Sequence[Frame] = (),
        on_token: OnToken | None = None,
    ) -> Answer:
        """The final answer. A small model is asked for a letter only if its words name no option."""
        if (
            question.options
            and not (await self.size()).picks_letters
            and meter.has_room(frames=2 * len(frames), calls=2)
        ):
            values = {"question": question.text, "options": question.options}
            text = await self.write(meter, Prompt("reasoning/pick", values, frames, notes), 40)
            if (index := option_named(text, question.options)) is not None:
                return Answer(question.options[index], ascii_uppercase[index])
        return await self.answer(
            meter, "reasoning/answer", question, frames=frames, notes=notes, on_token=on_token
        )

    async def mentions(self, meter: Meter, scene: str, quotes: Sequence[str]) -> Odds:
        """Reflection on speech or screen text."""
        return await self.yes_or_no(meter, Prompt("reasoning/mentions", {"scene": scene}, notes=quotes))

    async def suffices(self, meter: Meter, question: Question, notes: Sequence[str]) -> Odds:
        return await self.yes_or_no(
            meter, Prompt("reasoning/judge", {"question": question.text}, notes=notes)
        )
