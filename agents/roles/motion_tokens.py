"""GOPAgen's motion tokenizer: a block's stored motion as a few of a language model's embeddings."""

import base64
import io
from collections.abc import Sequence
from functools import cache

import memory.embedding.runtime  # noqa: F401  (sets what torch reads on import)

# isort: split
import numpy as np
import torch
from safetensors.torch import load
from torch import Tensor, nn

from agents.llm.adapter import TOKENIZER, Adapter
from motion.estimation.labels import SLOWEST
from motion.records import FIELD_SHAPE, Block

TOKENS = 4  # half for the camera, and half for what moves against the background
_CHANNELS = 32
_FIELD_GAIN = 4.0  # stored fields rarely pass a quarter of their range


class MotionTokenizer(nn.Module):
    scale: Tensor

    def __init__(self, width: int, scale: float = 1.0) -> None:
        """`width` and `scale` are those of the language model's embeddings."""
        super().__init__()
        self.register_buffer("scale", torch.tensor(scale))
        # Without biases, cells in which nothing moves stay at zero, and pooling sees only what does.
        self.cells = nn.Conv2d(5, _CHANNELS, 1, bias=False)
        self.shapes = nn.Conv2d(_CHANNELS, _CHANNELS, 3, padding=1, bias=False)
        self.things = nn.Linear(4 * _CHANNELS, TOKENS // 2 * width)
        self.rates = nn.Linear(5, 2 * _CHANNELS)
        self.camera = nn.Linear(2 * _CHANNELS, TOKENS // 2 * width)

    def forward(self, blocks: Sequence[Block]) -> Tensor:
        """(blocks, tokens, width)"""
        fields, rates = (
            torch.tensor(np.stack([read(block) for block in blocks])).to(self.scale)
            for read in (_field, _rates)
        )
        cells = self.cells(fields).relu()
        maps = torch.cat([cells, self.shapes(cells).relu()], 1).flatten(2)
        share = fields[:, 2:3].flatten(2)
        pooled = torch.cat([maps.amax(2), (maps * share).sum(2) / (share.sum(2) + 0.5)], 1)
        tokens = torch.cat([self.camera(self.rates(rates).relu()), self.things(pooled)], 1)
        return self.scale * tokens.view(len(blocks), TOKENS, -1)


@cache
def saved_tokenizer(adapter: Adapter) -> MotionTokenizer:
    weights = load((adapter.folder / TOKENIZER).read_bytes())
    tokenizer = MotionTokenizer(len(weights["camera.bias"]) * 2 // TOKENS)
    tokenizer.load_state_dict(weights)
    return tokenizer.requires_grad_(False)


def as_part_data(tokens: Tensor) -> str:
    """The `data` of a `prompt_embeds` part. A server casts it to its model's type."""
    torch.save(tokens.detach().cpu().clone(), file := io.BytesIO())
    return base64.b64encode(file.getvalue()).decode()


def _field(block: Block) -> np.ndarray:
    """Velocity and share of the time in each cell, and the cell's place wherever something moves."""
    dx, dy, share = np.tanh(_FIELD_GAIN * block.field.transpose(2, 0, 1).astype(np.float32) / 127)
    y, x = np.meshgrid(*(np.linspace(-0.25, 0.25, size) for size in FIELD_SHAPE[:2]), indexing="ij")
    return np.stack([2 * dx, 2 * dy, share, share * x, share * y])


def _rates(block: Block) -> np.ndarray:
    """The camera's field is a similarity, so four rates stand for it. A fifth marks it as unmeasured."""
    if not (camera := block.camera):
        return np.array([0.0, 0.0, 0.0, 0.0, 1.0])
    return np.append(np.arcsinh([camera.pan, camera.tilt, camera.zoom, camera.roll] / SLOWEST), 0.0)
