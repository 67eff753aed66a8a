"""A batch packed as a prefix tree, on frame features that are computed once.

Frames cost far more than a question does. Examples that begin alike share those positions, and each token
attends to its own ancestors alone, so the loss is what the examples would give one by one.
"""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np
import torch

from services.model_server.caching_model import CachingModel, Layout
from services.training.batch import Batch, Example


class PackedBatch(Batch):
    def __init__(self, model: CachingModel, rng: np.random.Generator, thinning: int) -> None:
        """One in `thinning` of a frame's tokens is kept, at its true position, and counts for the rest."""
        super().__init__()
        self._model, self._rng, self._thinning = model, rng, thinning
        self._nodes: dict[tuple[int, Hashable], int] = {}  # by parent and content
        self._kept: dict[int, set[int]] = {}  # the rows of each frame
        self._predicting: list[int] = []  # the node before each of `wanted`
        # By node:
        self._tokens: dict[int, int] = {}
        self._positions: dict[int, int] = {}
        self._features: dict[int, torch.Tensor] = {}
        self._motion: dict[int, int] = {}

    def add(self, example: Example) -> None:
        asked = len(self._model.lay_out(example.request(answered=False)).tokens)
        layout = self._model.lay_out(example.request(answered=True))
        motion = dict(zip(layout.given, self._motion_rows(example), strict=True))
        features, dropped = self._frame_rows(layout)
        node = -1
        for at, token in enumerate(layout.tokens):
            if at in dropped:
                continue
            node = self._nodes.setdefault((node, (layout.keys[at], motion.get(at))), len(self._nodes))
            self._tokens[node], self._positions[node] = token, at
            if at in features:
                self._features[node] = features[at]
            if at in motion:
                self._motion[node] = motion[at]
            if at + 1 >= asked:
                self._predicting.append(node)
        self.wanted += [*layout.tokens[asked:], self._model.tokenizer.eos_token_id]
        self.size = len(self._nodes)

    def logits(self, network: Any, motion: torch.Tensor) -> torch.Tensor:
        rows = network.get_input_embeddings()(torch.tensor([*self._tokens.values()], device=network.device))
        rows[[*self._features]] = torch.stack([*self._features.values()]).to(rows)
        if self._motion:
            rows[[*self._motion]] = motion[[*self._motion.values()]].to(rows)
        hidden = network.get_decoder()(
            inputs_embeds=rows[None],
            position_ids=torch.tensor([[*self._positions.values()]], device=network.device),
            attention_mask=self._mask().to(rows)[None, None],
            use_cache=False,
        ).last_hidden_state[0]
        logits: torch.Tensor = network.get_output_embeddings()(hidden[self._predicting])
        return logits

    def _mask(self) -> torch.Tensor:
        """What to add to the attention scores."""
        mask = torch.full((self.size, self.size), -math.inf)
        for (parent, _), node in self._nodes.items():
            if parent >= 0:
                mask[node] = mask[parent]
            mask[node, node] = math.log(self._thinning) if node in self._features else 0.0
        return mask

    def _frame_rows(self, layout: Layout) -> tuple[dict[int, torch.Tensor], set[int]]:
        """The features at each position that is kept, and the positions that are not."""
        assert self._model.frames
        features: dict[int, torch.Tensor] = {}
        for span, image in layout.images.items():
            key, starts = layout.keys[span.start], np.arange(0, len(span), self._thinning)
            offsets = starts + self._rng.integers(self._thinning, size=len(starts))
            rows = self._model.frames.features(key, image)
            features |= {span[row]: rows[row] for row in self._kept.setdefault(key, {*offsets % len(span)})}
        return features, {at for span in layout.images for at in span} - features.keys()
