"""SmolVLM's view of a frame: one square tile, whose features are kept by content."""

import hashlib
from collections.abc import Callable
from typing import Any

import torch
from cachetools import LRUCache

from services.model_server.chat_model import decode_image
from services.model_server.protocol import ImageUrl

_KEPT_BYTES = 256 << 20


def content_key(content: bytes) -> int:
    """A hash. It is negative, so that it equals no token."""
    return -1 - int.from_bytes(hashlib.sha256(content).digest()[:16])


class FrameEncoder:
    def __init__(self, body: Any, processor: Any) -> None:
        self.token: int = processor.image_token_id
        self.tokens_a_frame: int = body.image_seq_len
        self.encode: Callable[[ImageUrl], torch.Tensor] = self._encode
        """Training wraps this in a cache on disk."""
        self._tower, self._connector = body.vision_model, body.connector
        self._processor = processor
        self.forget()

    def forget(self) -> None:
        self._features: LRUCache[int, torch.Tensor] = LRUCache(_KEPT_BYTES, lambda rows: rows.nbytes)

    def expand(self, text: str) -> str:
        """Replace each image's placeholder by the tokens that stand for one tile."""
        image, edge = self._processor.image_token, self._processor.fake_image_token
        return text.replace(
            image, edge + self._processor.global_image_token + image * self.tokens_a_frame + edge
        )

    def features(self, key: int, image: ImageUrl) -> torch.Tensor:
        if (features := self._features.get(key)) is None:
            self._features[key] = features = self.encode(image)
        return features

    @torch.inference_mode()
    def _encode(self, image: ImageUrl) -> torch.Tensor:
        tile = self._processor.image_processor(
            [decode_image(image)],
            do_resize=False,
            do_image_splitting=False,
            do_pad=False,
            return_tensors="pt",
        )
        pixels = tile["pixel_values"][0].to(self._tower.device, self._tower.dtype)
        features: torch.Tensor = self._connector(self._tower(pixels).last_hidden_state)[0]
        return features.half() if features.dtype == torch.float32 else features
