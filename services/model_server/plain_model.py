"""Any chat model that transformers can run, through its own forward pass, with nothing kept between calls."""

import inspect
from collections.abc import Generator, Sequence
from typing import Any

import torch
from torch.utils.hooks import RemovableHandle
from transformers import BatchFeature

from services.model_server.chat_model import ChatModel, decode_image
from services.model_server.protocol import ChatRequest
from services.model_server.sampling import Logits


class PlainModel(ChatModel):
    def __init__(self, network: Any, processor: Any, context_tokens: int) -> None:
        super().__init__(network, processor, context_tokens)
        self._network = network

    def open(self, request: ChatRequest) -> "PlainRun":
        return PlainRun(self._network, *self.lay_out(request))

    def lay_out(self, request: ChatRequest) -> tuple[Any, torch.Tensor, list[torch.Tensor]]:
        """The network's inputs, where in them embeddings are given, and those."""
        text, given = self.render(request)
        pictures = {"images": [[decode_image(image) for image in request.images]]} if request.images else {}
        inputs = self.processor(text=[text], add_special_tokens=False, return_tensors="pt", **pictures)
        places = inputs["input_ids"] == self.embeds_token
        inputs["input_ids"][places] = self.end_tokens[0]
        # A tokenizer's own result cannot be cast, as a processor's can.
        return BatchFeature(dict(inputs)).to(self._network.device, self._network.dtype), places, given


def given_rows(network: Any, places: torch.Tensor, given: Sequence[torch.Tensor]) -> RemovableHandle:
    """Within this context, the network takes `given` as the embeddings at `places`."""

    def insert(_layer: Any, _tokens: Any, rows: torch.Tensor) -> None:
        if given and rows.shape[:-1] == places.shape:
            rows[places] = torch.stack([*given]).to(rows)

    handle: RemovableHandle = network.get_input_embeddings().register_forward_hook(insert)
    return handle


class PlainRun:
    def __init__(self, network: Any, inputs: Any, places: torch.Tensor, given: list[torch.Tensor]) -> None:
        self.prompt: list[int] = inputs["input_ids"][0].tolist()
        self.cached_tokens = 0
        self._network = network
        self._inputs, self._places, self._given = inputs, places, given
        self._cache: Any = None
        self._rope_deltas: Any = None

    def read_prompt(self) -> Generator[None, None, Logits]:
        yield
        with given_rows(self._network, self._places, self._given):
            return self._forward(dict(self._inputs))

    def read(self, tokens: Sequence[int]) -> Logits:
        return self._forward({"input_ids": torch.tensor([tokens], device=self._network.device)})

    def close(self) -> None:
        self._cache = self._inputs = None

    @torch.inference_mode()
    def _forward(self, inputs: dict[str, Any]) -> Logits:
        if "logits_to_keep" in inspect.signature(self._network.forward).parameters:
            inputs["logits_to_keep"] = 1
        # Qwen's models keep a request's position offset on themselves, where the next request would find it.
        body = self._network.base_model
        body.rope_deltas = self._rope_deltas
        output = self._network(**inputs, cache=self._cache, use_cache=True)
        self._cache, self._rope_deltas = output.cache, body.rope_deltas
        logits: Logits = output.logits[0, -1].float().cpu().numpy()
        return logits
