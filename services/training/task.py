"""What the trainer needs of a task."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from numpy.random import Generator

from agents.adapter import Adapter
from memory.frames import Frame
from services.training.lesson import Example
from services.training.material import Material, Progress


@dataclass(frozen=True)
class Scores:
    metric: str
    questions: int
    by_method: dict[str, float]
    before: str
    after: str
    rival: str
    """The method that gopzoom uses without an adapter."""


class TrainingTask(Protocol):
    material: Material[Any]
    frames: list[Frame]
    """From held-out videos, to check captions on."""

    def examples(self, rng: Generator) -> Sequence[Example]: ...

    async def score(self, adapter: Adapter, progress: Progress) -> Scores: ...
