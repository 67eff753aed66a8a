"""Teaching the motion agent to read motion tokens, and scoring it against motion sentences."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from statistics import mean

import numpy as np
import torch

from agents.errors import ModelOutputError
from agents.llm.adapter import Adapter
from agents.meter import Meter
from agents.options import option_named
from agents.roles.motion_agent import MotionAgent, MotionQuestion
from agents.roles.motion_tokens import TOKENS, as_part_data
from agents.structural_memory.pages import MEASURED_SENTENCES
from memory.files.frames import Frame
from motion.records import Block
from motion.sentences import describe
from services.training.batch import Example
from services.training.dataset import Dataset, Progress
from services.training.in_process_server import InProcessServer
from services.training.task import Scores

# How often training shows each kind of evidence. Sentences are long, and need the least teaching.
EVIDENCE = {"tokens": 0.7, "both": 0.2, "sentences": 0.1}


@dataclass(frozen=True)
class Case:
    frames: Sequence[Frame]
    blocks: Sequence[Block]
    """One for each frame."""
    question: MotionQuestion
    answer: str

    def given(self, evidence: str) -> "Case":
        """With motion `tokens`, `sentences`, `both`, or the `frames` alone."""
        measured = describe(self.blocks)[:MEASURED_SENTENCES] if evidence in ("sentences", "both") else []
        blocks = self.blocks if evidence in ("tokens", "both") else ()
        return replace(self, blocks=blocks, question=replace(self.question, measured=tuple(measured)))


class MotionTask:
    def __init__(self, server: InProcessServer, dataset: Dataset[Sequence[Case]]) -> None:
        self._server, self._dataset = server, dataset
        self._blank = as_part_data(torch.zeros(TOKENS, server.model.embedding.embedding_dim))
        cases = [case for group in dataset.held_out for case in group]
        self._scored = [case for case in cases if case.question.options] or cases
        self.frames = [group[0].frames[0] for group in dataset.held_out]

    def examples(self, rng: np.random.Generator) -> list[Example]:
        drawn = self._dataset.draw(rng)
        kinds = {tuple(case.blocks): rng.choice([*EVIDENCE], p=[*EVIDENCE.values()]) for case in drawn}
        cases = [case.given(kinds[tuple(case.blocks)]) for case in drawn]
        return [
            Example(
                case.question.prompt(case.frames, [self._blank] * len(case.blocks)), case.answer, case.blocks
            )
            for case in cases
        ]

    async def score(self, adapter: Adapter, progress: Progress) -> Scores:
        base, tuned = self._server.agent(MotionAgent), self._server.agent(MotionAgent, adapter)
        order = np.random.default_rng(0).permutation(len(self._scored))
        mixed = [
            replace(case, blocks=[self._scored[other].blocks[0]] * len(case.blocks))
            for case, other in zip(self._scored, order, strict=True)
        ]
        trials = {
            "frames": (base, "frames", self._scored),
            "sentences": (base, "sentences", self._scored),
            "tuned_sentences": (tuned, "sentences", self._scored),
            "tokens": (tuned, "tokens", self._scored),
            "both": (tuned, "both", self._scored),
            "shuffled_tokens": (tuned, "tokens", mixed),
        }
        scores = {}
        for done, (name, (agent, evidence, cases)) in enumerate(trials.items()):
            progress(f"held-out trial: {name.replace('_', ' ')}", done / len(trials))
            scores[name] = mean([await _mark(agent, case.given(evidence)) for case in cases])
        scores["chance"] = mean(
            1 / len(c.question.options) if c.question.options else 0 for c in self._scored
        )
        metric = "accuracy" if self._scored[0].question.options else "word F1"
        return Scores(
            metric,
            len(self._scored),
            scores,
            before="frames",
            after="tokens",
            rivals=("sentences", "tuned_sentences"),
        )


async def _mark(agent: MotionAgent, case: Case) -> float:
    reply = ""
    with suppress(ModelOutputError):
        reply = await agent.read(Meter(), case.frames, case.blocks, case.question)
    if options := case.question.options:
        return float(option_named(reply, options) == options.index(case.answer))
    said, wanted = (Counter(text.casefold().replace(".", " ").split()) for text in (reply, case.answer))
    return 2 * (said & wanted).total() / max(1, said.total() + wanted.total())
