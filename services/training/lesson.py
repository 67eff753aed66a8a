"""The examples of one training step, packed as a prefix tree.

Frames cost far more than a question does. Examples that begin alike share those positions, and each token
attends to its own ancestors alone, so the loss is what the examples would give one by one.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from agents.motion_tokens import TOKENS
from agents.prompt import Prompt
from motion.records import Block
from services.model_server.caching_model import CachingModel, Layout
from services.model_server.protocol import ChatRequest


@dataclass(frozen=True)
class Example:
    prompt: Prompt
    answer: str
    blocks: Sequence[Block] = ()
    """One for each `MotionFrame` of the prompt, whose own tokens only hold the place."""


class Lesson:
    def __init__(self, model: CachingModel, rng: np.random.Generator, thinning: int) -> None:
        """One in `thinning` of a frame's tokens is kept, at its true position, and counts for the rest."""
        self._model, self._rng, self._thinning = model, rng, thinning
        self._nodes: dict[tuple[int, Hashable], int] = {}
        self._kept: dict[int, set[int]] = {}
        self.tokens: list[int] = []
        self.positions: list[int] = []
        self.features: dict[int, torch.Tensor] = {}
        """For each node that is part of a frame."""
        self.blocks: list[Block] = []
        self.motion_rows: dict[int, int] = {}
        """For each node that is a motion token, its row among the tokens of all `blocks`."""
        self.targets: list[tuple[int, int]] = []
        """A node, and the answer's token that it should predict."""

    def add(self, example: Example) -> None:
        messages = example.prompt.messages()
        asked = len(self._lay_out(messages).tokens)
        layout = self._lay_out([*messages, {"role": "assistant", "content": example.answer}])
        end = next(
            at for at in range(asked, len(layout.tokens)) if layout.tokens[at] in self._model.end_tokens
        )
        self.blocks += [block for block in example.blocks if block not in self.blocks]
        rows = [self.blocks.index(block) * TOKENS + row for block in example.blocks for row in range(TOKENS)]
        motion_rows = dict(zip(layout.given, rows, strict=True))
        features, dropped = self._frame_rows(layout)
        node = -1
        for at in range(end):
            if at in dropped:
                continue
            key = (at, layout.keys[at], motion_rows.get(at))
            node = self._nodes.setdefault((node, key), len(self._nodes))
            if node == len(self.tokens):
                self.tokens.append(layout.tokens[at])
                self.positions.append(at)
            if at in features:
                self.features[node] = features[at]
            if at in motion_rows:
                self.motion_rows[node] = motion_rows[at]
            if at + 1 >= asked:
                self.targets.append((node, layout.tokens[at + 1]))

    def mask(self) -> torch.Tensor:
        """What to add to the attention scores."""
        mask = torch.full((len(self.tokens),) * 2, -math.inf)
        for (parent, _), node in self._nodes.items():
            if parent >= 0:
                mask[node] = mask[parent]
            mask[node, node] = math.log(self._thinning) if node in self.features else 0.0
        return mask

    def _lay_out(self, messages: Sequence[object]) -> Layout:
        return self._model.lay_out(ChatRequest.model_validate({"model": "", "messages": messages}))

    def _frame_rows(self, layout: Layout) -> tuple[dict[int, torch.Tensor], set[int]]:
        """The features at each position that is kept, and the positions that are not."""
        assert self._model.frames
        features = {}
        for span, image in layout.images.items():
            key, starts = layout.keys[span.start], np.arange(0, len(span), self._thinning)
            offsets = starts + self._rng.integers(self._thinning, size=len(starts))
            rows = self._model.frames.features(key, image)
            features |= {span[row]: rows[row] for row in self._kept.setdefault(key, {*offsets % len(span)})}
        return features, {at for span in layout.images for at in span} - features.keys()
