"""Teaching the global agent to write time windows and to judge them, and scoring it against scored frames."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations
from statistics import mean

import numpy as np

from agents import temporalink
from agents.adapter import Adapter
from agents.errors import ModelOutputError
from agents.meter import Meter
from agents.team import GlobalAgent
from memory.records import Span
from services.training.lesson import Example
from services.training.material import Material, Progress
from services.training.reels import Query, Reel
from services.training.studio import Studio
from services.training.task import Scores

REFLECTION_SHARE = 0.25  # of the reels that training draws


class GroundingTask:
    def __init__(self, studio: Studio, material: Material[Reel]) -> None:
        self._studio, self._material = studio, material
        self.frames = [reel.frames[0] for reel in material.held_out]
        self._shown: dict[tuple[bytes, str], float] = {}

    def examples(self, rng: np.random.Generator) -> list[Example]:
        reel = self._material.draw(rng)
        examples = [
            Example(
                temporalink.grounding_prompt(query.text, reel.frames, reel.span),
                temporalink.write_windows(query.windows, reel.frames, reel.span),
            )
            for query in reel.queries
        ]
        for each in reel.proposals(rng) if rng.random() < REFLECTION_SHARE else ():
            prompt = temporalink.reflection_prompt(each.question, [each.window], each.frames, reel.digits)
            examples.append(Example(prompt, "Yes" if each.is_right else "No"))
        return examples

    async def score(self, adapter: Adapter, progress: Progress) -> Scores:
        base, tuned = self._studio.agent(GlobalAgent), self._studio.agent(GlobalAgent, adapter)
        reels = self._material.held_out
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
            scores[name] = mean([mark for reel in reels for mark in await trial(agent, reel)])
        asked = [(reel, query) for reel in reels for query in reel.queries]
        scores["best_constant"] = best_constant(asked)
        scores["ceiling"] = mean(query.iou(_snapped(reel, query)) for reel, query in asked)
        scores["coverage"] = mean(sum(w.length_s for w in q.windows) / r.span.length_s for r, q in asked)
        return Scores("mIoU", len(asked), scores, before="untuned", after="tuned", rivals=("scoring",))

    async def _scored(self, agent: GlobalAgent, reel: Reel) -> list[float]:
        """Grounding by scoring: the part of the reel whose frame most surely shows the query."""
        for frame in reel.frames:  # frame by frame, so that the server reads each once
            for query in reel.queries:
                if (frame.jpeg, query.text) not in self._shown:
                    self._shown[frame.jpeg, query.text] = (
                        await agent.shows(Meter(), query.text, [frame])
                    ).yes
        return [
            query.iou(
                [reel.around([max(reel.frames, key=lambda frame: self._shown[frame.jpeg, query.text])])]
            )
            for query in reel.queries
        ]


def best_constant(asked: Sequence[tuple[Reel, Query]]) -> float:
    """The mIoU of the one window, in fortieths of a reel, that suits these very queries best."""

    def part(span: Span, first: float, last: float) -> Span:
        return Span(span.start_s + first * span.length_s, span.start_s + last * span.length_s)

    return max(
        mean(query.iou([part(reel.span, *ends)]) for reel, query in asked)
        for ends in combinations(np.linspace(0, 1, 41).tolist(), 2)
    )


def _snapped(reel: Reel, query: Query) -> list[Span]:
    label = temporalink.write_windows(query.windows, reel.frames, reel.span)
    return temporalink.read_windows(label, reel.frames, reel.span)


async def _written(agent: GlobalAgent, reel: Reel) -> list[float]:
    marks = []
    for query in reel.queries:
        windows = []
        with suppress(ModelOutputError):
            windows = await agent.link(Meter(), query.text, reel.frames, reel.span)
        marks.append(query.iou(windows))
    return marks


async def _reflected(agent: GlobalAgent, reel: Reel) -> list[float]:
    """Whether the Yes/No reflection is right."""
    rng = np.random.default_rng(round(reel.span.end_s))
    return [
        ((await agent.confirms(Meter(), one.question, [one.window], one.frames, reel.digits)).yes > 0.5)
        == one.is_right
        for _ in range(2)
        for one in reel.proposals(rng)
    ]
