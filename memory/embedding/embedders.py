"""Turn pictures and texts into unit vectors.

Models load on first use. Any thread may call at any time, and a query never queues behind an ingest batch.
"""

from __future__ import annotations

import io
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from memory.embedding import runtime
from memory.embedding.devices import GIB, choose_device, parameter_count
from memory.embedding.model_files import ModelUnavailableError, fetch_model

Vectors = NDArray[np.float32]
Item = TypeVar("Item")

_BATCH = 32
_WORKING_BYTES = GIB // 4


@dataclass(frozen=True)
class _Siglip:
    model: Any
    processor: Any
    threads: int
    device: str


class PictureEmbedder:
    """A SigLIP model, which puts pictures and the texts that describe them into one space."""

    def __init__(self, model: str) -> None:
        self.name = model
        self._loaded: _Siglip | None = None

    def load(self) -> None:
        self._siglip()

    def embed_pictures(self, jpegs: Sequence[bytes]) -> Vectors:
        from PIL import Image

        siglip = self._siglip()

        def embed(batch: Sequence[bytes]) -> Vectors:
            pictures = [Image.open(io.BytesIO(jpeg)).convert("RGB") for jpeg in batch]
            inputs = siglip.processor.image_processor(pictures, return_tensors="pt")
            return self._features(siglip.model.get_image_features, inputs)

        # On a CPU, a picture for each core beats all cores on each picture: no thread waits for another.
        batch_size, threads = (1, siglip.threads) if siglip.device == "cpu" else (_BATCH, 1)
        with ThreadPoolExecutor(threads) as pool:
            return _join(list(pool.map(embed, _batches(jpegs, batch_size))), self._width())

    def embed_texts(self, texts: Sequence[str]) -> Vectors:
        siglip = self._siglip()
        batches = (_tokenise(siglip, batch) for batch in _batches(texts, _BATCH))
        return _join([self._features(siglip.model.get_text_features, ids) for ids in batches], self._width())

    def match_probability(self, cosines: ArrayLike) -> Vectors:
        """The model's own probability that a text describes a picture, from their vectors' cosine."""
        siglip = self._siglip()
        with runtime.device_turn(siglip.device):
            scale, bias = np.exp(siglip.model.logit_scale.item()), siglip.model.logit_bias.item()
        logits = np.asarray(cosines) * scale + bias
        return np.asarray(np.exp(-np.logaddexp(0, -logits)), dtype=np.float32)

    def _features(self, tower: Callable[..., Any], inputs: Any) -> Vectors:
        with runtime.device_turn(device := self._siglip().device):
            inputs = {name: tensor.to(device) for name, tensor in inputs.items()}
            return np.asarray(tower(**inputs).pooler_output.float().cpu().numpy())

    def _width(self) -> int:
        return int(self._siglip().model.config.vision_config.hidden_size)

    def _siglip(self) -> _Siglip:
        if self._loaded is None:
            with runtime.LOADING:
                self._loaded = self._loaded or _load_siglip(self.name)
        return self._loaded


class TextEmbedder:
    """A sentence-transformers model, for comparing texts with texts."""

    def __init__(self, model: str) -> None:
        self.name = model
        self._loaded: Any = None

    def load(self) -> None:
        if self._loaded is None:
            with runtime.LOADING:
                if self._loaded is None:
                    self._loaded = _load_sentence_model(self.name)

    def embed(self, texts: Sequence[str]) -> Vectors:
        self.load()
        parts, order = [], np.argsort([len(text) for text in texts])  # a batch is padded to its longest text
        for batch in _batches([texts[index] for index in order], _BATCH):
            with runtime.device_turn(self._loaded.device.type):
                parts.append(self._loaded.encode(list(batch), show_progress_bar=False))
        return _join(parts, self._loaded.get_embedding_dimension())[np.argsort(order)]


def _load_siglip(name: str) -> _Siglip:
    folder = fetch_model(name)

    import torch
    from transformers import AutoConfig, AutoModel, AutoProcessor

    from memory.embedding import int8_tower

    config = AutoConfig.from_pretrained(folder)
    if not config.model_type.startswith("siglip"):
        raise ModelUnavailableError(
            f"{name!r} is a {config.model_type} model; choose a SigLIP or SigLIP2 one."
        )
    threads = torch.get_num_threads()
    device = choose_device(name, 2 * parameter_count(folder) + _WORKING_BYTES)
    int8 = device == "cpu" and config.model_type == "siglip"
    int8 = int8 and int8_tower.supports(config.vision_config) and int8_tower.supports(config.text_config)

    def load() -> Any:
        dtype = torch.float32 if int8 else runtime.fast_dtype(device)
        return runtime.load_weights(AutoModel, folder, dtype, device)

    model = load()
    if int8:
        model.vision_model.encoder = int8_tower.Int8Encoder(folder, "vision", lambda: load().vision_model, 1)
        model.text_model.encoder = int8_tower.Int8Encoder(folder, "text", lambda: load().text_model, threads)
    siglip = _Siglip(model, AutoProcessor.from_pretrained(folder), threads, device)
    _tokenise(siglip, [""])  # A tokenizer stores its padding on first use, which is not thread-safe.
    return siglip


def _tokenise(siglip: _Siglip, texts: Sequence[str]) -> dict[str, Any]:
    """As in training: lower case, and padded to full length with the padding left unmasked."""
    length = siglip.model.config.text_config.max_position_embeddings
    lowered = [text.lower() for text in texts]
    tokens = siglip.processor.tokenizer(
        lowered, padding="max_length", max_length=length, truncation=True, return_tensors="pt"
    )
    return {"input_ids": tokens["input_ids"]}


def _load_sentence_model(name: str) -> Any:
    folder = fetch_model(name)

    from sentence_transformers import SentenceTransformer
    from transformers.utils import logging

    logging.disable_progress_bar()
    device = choose_device(name, 4 * parameter_count(folder) + _WORKING_BYTES)
    with runtime.device_turn(device):
        model = SentenceTransformer(str(folder), device=device)
        model.encode([""], show_progress_bar=False)  # Stores the tokenizer's padding before threads share it.
    return model


def _batches(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _join(parts: Sequence[Vectors], width: int) -> Vectors:
    vectors = np.concatenate([np.empty((0, width), np.float32), *parts])
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), dtype=np.float32)
