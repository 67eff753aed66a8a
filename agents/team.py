"""The five agents. Each has an endpoint of its own, and its prompts in `prompts/<role>/`."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase

from pydantic import BaseModel, Field

from agents import temporalink
from agents.agent import Agent
from agents.concurrency import together
from agents.endpoint import Endpoint, OnToken
from agents.meter import Meter
from agents.options import option_named
from agents.output import Odds
from agents.prompt import MotionFrame, Prompt
from agents.question import Answer, Question
from memory.frames import Frame
from memory.records import Span
from motion.records import Block


class Selection(BaseModel):
    segments: list[int] = Field(min_length=1)


class Windows(BaseModel):
    windows: list[list[float]]


@dataclass(frozen=True)
class MotionQuestion:
    text: str = "Describe the motion."
    options: tuple[str, ...] = ()
    measured: tuple[str, ...] = ()

    def prompt(self, frames: Sequence[Frame], tokens: Sequence[str] = ()) -> Prompt:
        if tokens:
            frames = [MotionFrame(f.time_s, f.jpeg, data) for f, data in zip(frames, tokens, strict=True)]
        values = {"question": self.text, "options": self.options}
        return Prompt("motion/read", values, frames, self.measured, tuned=True)


class GlobalAgent(Agent):
    """Surveys the video, and finds where to look."""

    role = "global"

    async def describe(self, meter: Meter, frame: Frame) -> str:
        return await self.write(meter, Prompt("global/frame", frames=[frame]), 36)

    async def select(
        self, meter: Meter, question: str, frames: Sequence[Frame], segments: Sequence[str], count: int
    ) -> list[int]:
        """Segment localisation: the indices of the most informative segments, best first."""
        prompt = Prompt("global/localise", {"question": question, "count": count}, frames, segments)
        numbers = (await self.fill(meter, prompt, Selection, 100)).segments
        return [number - 1 for number in dict.fromkeys(numbers) if 1 <= number <= len(segments)][:count]

    async def ground(
        self, meter: Meter, question: str, frames: Sequence[Frame], within: Span, stamp_digits: int
    ) -> list[Span]:
        """TemporaLink: the windows that the model writes, less any that are senseless."""
        prompt = Prompt("global/ground", {"question": question}, frames, stamp_digits=stamp_digits)
        pairs = (await self.fill(meter, prompt, Windows, 120)).windows
        windows = [
            Span(pair[0], max(pair[1], pair[0] + 1))
            for pair in pairs
            if len(pair) == 2 and pair[0] <= pair[1]
        ]
        return [window.within(within) for window in windows if window.overlaps(within)]

    async def link(self, meter: Meter, question: str, frames: Sequence[Frame], within: Span) -> list[Span]:
        """`ground`, in the short form that an adapter has learnt."""
        text = await self.write(meter, temporalink.grounding_prompt(question, frames, within), 24)
        return temporalink.read_windows(text, frames, within)

    async def confirms(
        self, meter: Meter, question: str, windows: Sequence[Span], frames: Sequence[Frame], stamp_digits: int
    ) -> Odds:
        """ZoomV's Yes/No reflection, on the frames of the proposed windows."""
        prompt = temporalink.reflection_prompt(question, windows, frames, stamp_digits)
        return await self.yes_or_no(meter, prompt)

    async def shows(
        self, meter: Meter, scene: str, frames: Sequence[Frame], notes: Sequence[str] = ()
    ) -> Odds:
        """Reflection: whether these frames show a scene, or the scene that a question is about."""
        return await self.yes_or_no(meter, Prompt("global/reflect", {"scene": scene}, frames, notes))


class CaptionAgent(Agent):
    """Says what frames show."""

    role = "caption"

    async def caption(self, meter: Meter, frames: Sequence[Frame]) -> str:
        return await self.write(meter, Prompt("caption/detail", frames=frames), 64)


class MotionAgent(Agent):
    """Puts names to measured motion. Directions come from the measurement, since models guess them."""

    role = "motion"

    async def analyse(self, meter: Meter, frames: Sequence[Frame], measured: Sequence[str]) -> str:
        return await self.write(meter, Prompt("motion/analyse", frames=frames, notes=measured), 32)

    async def read(
        self, meter: Meter, frames: Sequence[Frame], blocks: Sequence[Block], question: MotionQuestion
    ) -> str:
        """Answer from each key frame and its block's motion tokens, or without an adapter from the text."""
        prompt = question.prompt(frames, await asyncio.to_thread(self._tokenise, blocks))
        return await self.write(meter, prompt, 32)

    def _tokenise(self, blocks: Sequence[Block]) -> list[str]:
        if not (self.adapter and blocks):
            return []
        from agents.motion_tokens import as_part_data, saved_tokenizer  # torch is slow to import

        return [as_part_data(tokens) for tokens in saved_tokenizer(self.adapter)(blocks)]


class Ranker(Agent):
    """The small local model: it orders notes by relevance, and rewrites questions."""

    role = "ranker"

    async def relevance(self, meter: Meter, question: str, notes: Sequence[str]) -> list[float]:
        prompts = [Prompt("ranker/relevant", {"question": question}, notes=[note]) for note in notes]
        return [odds.yes for odds in await together(*(self.yes_or_no(meter, prompt) for prompt in prompts))]

    async def rewrite(self, meter: Meter, template: str, question: Question) -> str:
        prompt = Prompt(template, {"question": question.text, "history": question.history})
        return (await self.write(meter, prompt, 48)).splitlines()[0]


class Reasoner(Agent):
    """Compresses, judges and gives the answer."""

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
            and (await self.profile()).small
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


@dataclass(frozen=True)
class Team:
    surveyor: GlobalAgent
    captioner: CaptionAgent
    motion: MotionAgent
    ranker: Ranker
    reasoner: Reasoner

    @property
    def agents(self) -> tuple[Agent, ...]:
        return (self.surveyor, self.captioner, self.motion, self.ranker, self.reasoner)
