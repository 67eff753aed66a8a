"""The motion agent names what was measured to move. Directions are measured, since models guess them."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from agents.llm.prompt import MotionFrame, Prompt
from agents.meter import Meter
from agents.roles.agent import Agent
from memory.files.frames import Frame
from motion.records import Block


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


class MotionAgent(Agent):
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
        from agents.roles.motion_tokens import as_part_data, saved_tokenizer  # torch is slow to import

        return [as_part_data(tokens) for tokens in saved_tokenizer(self.adapter)(blocks)]
