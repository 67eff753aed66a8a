"""Counts what a question or a job spends, and holds it to its budget."""

import math
import time
from dataclasses import dataclass, field

from agents.errors import BudgetSpentError


@dataclass(frozen=True)
class Budget:
    frames: float = math.inf
    model_calls: float = math.inf
    seconds: float = math.inf


@dataclass
class Meter:
    """A frame counts each time that it is sent, and a call each time that it is tried."""

    budget: Budget = field(default_factory=Budget)
    background: bool = False
    """Background work gives way to questions."""
    frames: int = 0
    model_calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cut_short: bool = False
    """The budget has made a call smaller, or left one out."""
    unchecked: bool = False
    """A search for every appearance had more candidates than it checks."""
    overflowed: bool = False
    """Text was left out of a prompt to fit a model's context."""
    _started: float = field(default_factory=time.monotonic)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def frames_left(self) -> float:
        return self.budget.frames - self.frames

    def has_room(self, *, frames: int, calls: int) -> bool:
        """Whether this much more fits. The last quarter of the time is kept for the answer."""
        fits = frames <= self.frames_left and self.model_calls + calls <= self.budget.model_calls
        return fits and self.seconds < 0.75 * self.budget.seconds

    def affords(self, *, frames: int, calls: int) -> bool:
        """`has_room`, for work whose loss leaves the search incomplete."""
        room = self.has_room(frames=frames, calls=calls)
        self.cut_short |= not room
        return room

    def charge(self, frames: int) -> None:
        if frames > self.frames_left or self.model_calls >= self.budget.model_calls:
            self.cut_short = True
            raise BudgetSpentError
        self.frames += frames
        self.model_calls += 1

    def add_tokens(self, prompt: int, completion: int) -> None:
        self.prompt_tokens += prompt
        self.completion_tokens += completion
