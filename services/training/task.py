"""What the trainer needs of a task."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from numpy.random import Generator

from agents.llm.adapter import Adapter
from memory.files.frames import Frame
from services.training.batch import Example
from services.training.dataset import Progress

MARGIN = 0.02  # an adapter must win by this much to be worth serving


@dataclass(frozen=True)
class Scores:
    metric: str
    questions: int
    by_method: dict[str, float]
    before: str
    after: str
    rivals: tuple[str, ...]
    """What the adapter must beat. The first is the method that gopzoom uses without one."""

    def report(self) -> dict[str, Any]:
        scores = {name: round(float(score), 3) for name, score in self.by_method.items()}
        wins = scores[self.after] >= max(scores[rival] for rival in self.rivals) + MARGIN
        return {
            "metric": self.metric,
            "questions": self.questions,
            "before": scores[self.before],
            "after": scores[self.after],
            "scores": scores,
            "recommended": self.after if wins else self.rivals[0],
            "use_adapter": wins,
        }


class TrainingTask(Protocol):
    frames: list[Frame]
    """From held-out videos, to check captions on."""

    def examples(self, rng: Generator) -> Sequence[Example]: ...

    async def score(self, adapter: Adapter, progress: Progress) -> Scores: ...
