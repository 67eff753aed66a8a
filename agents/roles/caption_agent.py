"""The caption agent says what frames show."""

from collections.abc import Sequence

from agents.llm.prompt import Prompt
from agents.meter import Meter
from agents.roles.agent import Agent
from memory.files.frames import Frame


class CaptionAgent(Agent):
    role = "caption"

    async def caption(self, meter: Meter, frames: Sequence[Frame]) -> str:
        prompt = Prompt("caption/detail", frames=frames, suffix=(await self.size()).prose_form)
        return await self.write(meter, prompt, 64)
