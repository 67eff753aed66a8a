"""The global agent surveys the video, and finds where to look."""

from collections.abc import Sequence

from pydantic import BaseModel, Field

from agents.concurrency import together
from agents.llm.output import UNSTATED_CONFIDENCE, Odds
from agents.llm.prompt import Prompt
from agents.meter import Meter
from agents.roles import temporalink
from agents.roles.agent import Agent
from memory.files.frames import Frame
from memory.records import Span


class Selection(BaseModel):
    segments: list[int] = Field(min_length=1)


class Windows(BaseModel):
    windows: list[list[float]]


class Showing(BaseModel):
    frames: list[int]


class GlobalAgent(Agent):
    role = "global"

    async def describe(self, meter: Meter, frame: Frame) -> str:
        return await self.write(meter, Prompt("global/frame", frames=[frame]), 20)

    async def select(
        self, meter: Meter, question: str, frames: Sequence[Frame], segments: Sequence[str], count: int
    ) -> list[int]:
        """Segment localisation: the indices of the most informative segments, best first."""
        prompt = Prompt("global/localise", {"question": question, "count": count}, frames, segments)
        numbers = (await self.fill(meter, prompt, Selection, 100)).segments
        return [number - 1 for number in dict.fromkeys(numbers) if 1 <= number <= len(segments)][:count]

    async def ground(self, meter: Meter, question: str, frames: Sequence[Frame], within: Span) -> list[Span]:
        """TemporaLink: the windows that the model writes, less any that are senseless."""
        prompt = Prompt("global/ground", {"question": question}, frames, stamp_digits=1)  # JSON has no "007"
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

    async def affirms(
        self, meter: Meter, question: str, frames: Sequence[Frame], notes: Sequence[str] = ()
    ) -> Odds:
        return await self.yes_or_no(meter, Prompt("global/polar", {"question": question}, frames, notes))

    async def which_show(self, meter: Meter, scene: str, frames: Sequence[Frame]) -> list[float]:
        """For each frame, the probability that it shows a scene. A large model judges them in one call."""
        if not (await self.size()).plans:
            return [odds.yes for odds in await together(*(self.shows(meter, scene, [f]) for f in frames))]
        limit = self.endpoint.config.max_images
        batches = [frames[first : first + limit] for first in range(0, len(frames), limit)]
        judged = await together(*(self._numbered(meter, scene, batch) for batch in batches))
        return [probability for batch in judged for probability in batch]

    async def _numbered(self, meter: Meter, scene: str, frames: Sequence[Frame]) -> list[float]:
        numbered = [Frame(number, frame.jpeg) for number, frame in enumerate(frames, 1)]
        prompt = Prompt("global/which", {"scene": scene}, numbered, stamp_digits=1)
        chosen = (await self.fill(meter, prompt, Showing, 20 + 4 * len(frames))).frames
        return [UNSTATED_CONFIDENCE if f.time_s in chosen else 1 - UNSTATED_CONFIDENCE for f in numbered]
