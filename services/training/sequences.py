"""What grounding is trained and scored on: frames of a stretch of video, and things to find in it."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass

import numpy as np

from agents.llm.prompt import thinned
from agents.llm.size import SMALL
from agents.roles import temporalink
from memory.files.frames import Frame
from memory.records import Span
from services.evaluation.scoring import iou
from services.training.dataset import pick


@dataclass(frozen=True)
class Query:
    text: str
    windows: Sequence[Span]

    def iou(self, windows: Sequence[Span]) -> float:
        """Of the first of these windows."""
        return max((iou(astuple(a), astuple(b)) for a in windows[:1] for b in self.windows), default=0.0)


@dataclass(frozen=True)
class Proposal:
    question: str
    window: Span
    frames: Sequence[Frame]
    is_right: bool


@dataclass(frozen=True)
class FrameSequence:
    """A stretch of video as the agent sees it, with things to find in it."""

    span: Span
    frames: Sequence[Frame]
    queries: Sequence[Query]

    @property
    def digits(self) -> int:
        return temporalink.stamp_digits(self.span.end_s)

    def around(self, frames: Sequence[Frame]) -> Span:
        return Span(frames[0].time_s, frames[-1].time_s).widened(self.span.length_s / len(self.frames) / 2)

    def proposals(self, rng: np.random.Generator) -> Iterator[Proposal]:
        """One window, proposed for a query that it answers and for one that it does not."""
        (query,) = pick(rng, self.queries)
        inside = [frame for frame in self.frames if query.windows[0].holds(frame.time_s)]
        frames = thinned(inside, SMALL.reflection_frames)
        if frames:
            yield Proposal(query.text, self.around(frames), frames, True)
        # The same frames are the cheapest wrong ones, since they have been read already.
        choices = [frames] if frames else []
        for shown in [*choices, *([frame] for frame in pick(rng, self.frames, len(self.frames)))]:
            window = self.around(shown)
            if others := [other for other in self.queries if not any(map(window.overlaps, other.windows))]:
                yield Proposal(pick(rng, others)[0].text, window, shown, False)
                return
