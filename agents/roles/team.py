"""The five agents together. Each has an endpoint of its own, and its prompts in `prompts/<role>/`."""

from dataclasses import dataclass

from agents.roles.agent import Agent
from agents.roles.caption_agent import CaptionAgent
from agents.roles.global_agent import GlobalAgent
from agents.roles.motion_agent import MotionAgent
from agents.roles.ranker import Ranker
from agents.roles.reasoner import Reasoner


@dataclass(frozen=True)
class Team:
    global_agent: GlobalAgent
    caption_agent: CaptionAgent
    motion_agent: MotionAgent
    ranker: Ranker
    reasoner: Reasoner

    @property
    def agents(self) -> tuple[Agent, ...]:
        return (self.global_agent, self.caption_agent, self.motion_agent, self.ranker, self.reasoner)
