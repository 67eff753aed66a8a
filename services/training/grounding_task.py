"""Teaching the global agent to write time windows and to judge them, and scoring it against scored frames."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations
from statistics import mean

import numpy as np

from agents.errors import ModelOutputError
from agents.llm.adapter import Adapter
from agents.meter import Meter
from agents.roles import temporalink
from agents.roles.global_agent import GlobalAgent
from memory.records import Span
from services.training.batch import Example
from services.training.dataset import Dataset, Progress
from services.training.in_process_server import InProcessServer
from services.training.sequences import FrameSequence, Query
from services.training.task import Scores

REFLECTION_SHARE = 0.25  # of the sequences that training draws


class GroundingTask:
    def __init__(self, server: InProcessServer, dataset: Dataset[FrameSequence]) -> None:
        self._server, self._dataset = server, dataset
        self.frames = [sequence.frames[0] for sequence in dataset.held_out]
        self._shown: dict[tuple[bytes, str], float] = {}

    def examples(self, rng: np.random.Generator) -> list[Example]:
        sequence = self._dataset.draw(rng)
        examples = [
            Example(
                temporalink.grounding_prompt(query.text, sequence.frames, sequence.span),
                temporalink.write_windows(query.windows, sequence.frames, sequence.span),
            )
            for query in sequence.queries
        ]
        for each in sequence.proposals(rng) if rng.random() < REFLECTION_SHARE else ():
            prompt = temporalink.reflection_prompt(each.question, [each.window], each.frames, sequence.digits)
            examples.append(Example(prompt, "Yes" if each.is_right else "No"))
        return examples

    async def score(self, adapter: Adapter, progress: Progress) -> Scores:
        base, tuned = self._server.agent(GlobalAgent), self._server.agent(GlobalAgent, adapter)
        sequences = self._dataset.held_out
        trials = {
            "untuned": (_written, base),
            "tuned": (_written, tuned),
            "scoring": (self._scored, base),
            "reflection_untuned": (_reflected, base),
            "reflection_tuned": (_reflected, tuned),
        }
        scores = {}
        for done, (name, (trial, agent)) in enumerate(trials.items()):
            progress(f"held-out trial: {name.replace('_', ' ')}", done / len(trials))
            scores[name] = mean([mark for sequence in sequences for mark in await trial(agent, sequence)])
        asked = [(sequence, query) for sequence in sequences for query in sequence.queries]
        scores["best_constant"] = best_constant(asked)
        scores["ceiling"] = mean(query.iou(_snapped(sequence, query)) for sequence, query in asked)
        scores["coverage"] = mean(sum(w.length_s for w in q.windows) / r.span.length_s for r, q in asked)
        return Scores("mIoU", len(asked), scores, before="untuned", after="tuned", rivals=("scoring",))

    async def _scored(self, agent: GlobalAgent, sequence: FrameSequence) -> list[float]:
        """Grounding by scoring: the part of the sequence whose frame most surely shows the query."""
        for frame in sequence.frames:  # frame by frame, so that the server reads each once
            for query in sequence.queries:
                if (frame.jpeg, query.text) not in self._shown:
                    self._shown[frame.jpeg, query.text] = (
                        await agent.shows(Meter(), query.text, [frame])
                    ).yes
        return [
            query.iou(
                [
                    sequence.around(
                        [max(sequence.frames, key=lambda frame: self._shown[frame.jpeg, query.text])]
                    )
                ]
            )
            for query in sequence.queries
        ]


def best_constant(asked: Sequence[tuple[FrameSequence, Query]]) -> float:
    """The mIoU of the one window, in fortieths of a sequence, that suits these very queries best."""

    def part(span: Span, first: float, last: float) -> Span:
        return Span(span.start_s + first * span.length_s, span.start_s + last * span.length_s)

    return max(
        mean(query.iou([part(sequence.span, *ends)]) for sequence, query in asked)
        for ends in combinations(np.linspace(0, 1, 41).tolist(), 2)
    )


def _snapped(sequence: FrameSequence, query: Query) -> list[Span]:
    label = temporalink.write_windows(query.windows, sequence.frames, sequence.span)
    return temporalink.read_windows(label, sequence.frames, sequence.span)


async def _written(agent: GlobalAgent, sequence: FrameSequence) -> list[float]:
    marks = []
    for query in sequence.queries:
        windows = []
        with suppress(ModelOutputError):
            windows = await agent.link(Meter(), query.text, sequence.frames, sequence.span)
        marks.append(query.iou(windows))
    return marks


async def _reflected(agent: GlobalAgent, sequence: FrameSequence) -> list[float]:
    """Whether the Yes/No reflection is right."""
    rng = np.random.default_rng(round(sequence.span.end_s))
    return [
        ((await agent.confirms(Meter(), one.question, [one.window], one.frames, sequence.digits)).yes > 0.5)
        == one.is_right
        for _ in range(2)
        for one in sequence.proposals(rng)
    ]
