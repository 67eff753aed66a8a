"""The fast path: prompts are read in chunks, from cached frame features, after the longest cached prefix."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from services.model_server.chat_model import ChatModel
from services.model_server.decoders import Decoder
from services.model_server.frames import FrameEncoder, content_key
from services.model_server.prefix_cache import PrefixCache
from services.model_server.protocol import ChatRequest, ImageUrl
from services.model_server.sampling import Logits

_PREFIX_BUDGET_BYTES = 768 << 20


@dataclass(frozen=True)
class Layout:
    """A prompt, position by position."""

    tokens: list[int]
    keys: list[int]
    """The tokens, with a hash of the content wherever an image or a given embedding stands."""
    images: dict[range, ImageUrl]
    given: dict[int, torch.Tensor]


class CachingModel(ChatModel):
    def __init__(
        self, network: Any, processor: Any, context_tokens: int, decoder: Decoder, frames: FrameEncoder | None
    ) -> None:
        super().__init__(network, processor, context_tokens)
        self.decoder = decoder
        self.frames = frames
        self.prefixes = PrefixCache(decoder.empty_states, _PREFIX_BUDGET_BYTES)

    def open(self, request: ChatRequest) -> "CachingRun":
        return CachingRun(self, self.lay_out(request))

    def forget(self) -> None:
        self.prefixes = PrefixCache(self.decoder.empty_states, _PREFIX_BUDGET_BYTES)
        if self.frames:
            self.frames.forget()

    def lay_out(self, request: ChatRequest) -> Layout:
        text, rows = self.render(request)
        text = self.frames.expand(text) if self.frames else text
        tokens = self.tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"]
        self.room_after(len(tokens))
        keys, images = list(tokens), {}
        if frames := self.frames:
            size = frames.tokens_a_frame
            for start, image in zip(_places(frames.token, tokens)[::size], request.images, strict=True):
                images[range(start, start + size)] = image
                keys[start : start + size] = [content_key(image.url.encode())] * size
        given = dict(zip(_places(self.embeds_token, tokens), rows, strict=True))
        for at, row in given.items():
            tokens[at], keys[at] = self.end_tokens[0], content_key(row.numpy().tobytes())
        return Layout(tokens, keys, images, given)


class CachingRun:
    def __init__(self, model: CachingModel, layout: Layout) -> None:
        self.prompt = layout.tokens
        self._model, self._layout = model, layout
        self._prefix = model.prefixes.take(layout.keys)
        self.cached_tokens = len(self._prefix.keys)

    def read_prompt(self) -> Generator[None, None, Logits]:
        layout, frames, chunk_tokens = self._layout, self._model.frames, self._model.decoder.chunk_tokens
        for start in range(self.cached_tokens, len(self.prompt), chunk_tokens):
            stop = min(start + chunk_tokens, len(self.prompt))
            rows = self._embed(self.prompt[start:stop])
            for at in layout.given.keys() & range(start, stop):
                rows[at - start] = layout.given[at]
            for span, image in layout.images.items():
                first, last = max(start, span.start), min(stop, span.stop)
                if frames and first < last:
                    features = frames.features(layout.keys[first], image)
                    rows[first - start : last - start] = features[first - span.start : last - span.start]
                    yield
            logits = self._extend(rows, layout.keys[start:stop])
            yield
        return logits

    def read(self, tokens: Sequence[int]) -> Logits:
        return self._extend(self._embed(tokens), tokens)

    def close(self) -> None:
        """Whatever was read is kept, even for a request that was given up."""
        self._model.prefixes.put(self._prefix)

    def _embed(self, tokens: Sequence[int]) -> torch.Tensor:
        states = self._prefix.states
        rows: torch.Tensor = self._model.embedding(torch.tensor(tokens, device=states.device))
        return rows.to(states.dtype)

    def _extend(self, rows: torch.Tensor, keys: Sequence[int]) -> Logits:
        known = len(self._prefix.keys)
        self._prefix.reserve(known + len(keys))
        logits = self._model.decoder.extend(rows, self._prefix.states, known)
        self._prefix.keys.extend(keys)
        return logits


def _places(token: int, tokens: Sequence[int]) -> list[int]:
    return [at for at, each in enumerate(tokens) if each == token]
