"""The caption agent says what frames show."""

from collections.abc import Sequence

from agents.llm.prompt import Prompt
from agents.meter import Meter
from agents.roles.agent import Agent
from memory.files.frames import Frame


class CaptionAgent(Agent):
    role = "caption"

    async def caption(self, meter: Meter, frames: Sequence[Frame]) -> str:
        return await self.write(meter, Prompt("caption/detail", frames=frames), 64)
