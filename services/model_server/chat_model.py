"""What every served model has: a chat template, a vocabulary, a context, and a way to read tokens."""

import base64
import io
import re
from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from itertools import chain
from typing import Any, Protocol

import torch
from jinja2 import TemplateError
from llguidance.hf import from_tokenizer
from PIL import Image, ImageOps

from services.model_server.protocol import ChatRequest, EmbedsPart, ImagePart, ImageUrl, Message, RequestError
from services.model_server.sampling import Logits

# No token is this long on average, so a longer prompt can be refused without tokenising it.
_MOST_CHARACTERS_A_TOKEN = 32
_EMBEDS_MARKER = "<prompt_embeds>"


class Run(Protocol):
    """One request's pass through a model."""

    prompt: list[int]
    cached_tokens: int

    def read_prompt(self) -> Generator[None, None, Logits]:
        """Yields between steps, and returns the logits of the first token to write."""

    def read(self, tokens: Sequence[int]) -> Logits: ...

    def close(self) -> None: ...


class ChatModel(ABC):
    def __init__(self, network: Any, processor: Any, context_tokens: int) -> None:
        """`processor` is a vision-language model's processor, or a text model's tokenizer."""
        self.processor = processor
        self.tokenizer = getattr(processor, "tokenizer", processor)
        self.sees = self.tokenizer is not processor
        self.context_tokens = context_tokens
        self.device: str = network.device.type
        self._template = processor.chat_template or self.tokenizer.chat_template
        if not self._template:
            raise ValueError("it has no chat template; choose an instruction-tuned model")
        stated = network.generation_config.eos_token_id
        ends = [*(stated if isinstance(stated, list) else [stated]), self.tokenizer.eos_token_id]
        self.end_tokens = list(dict.fromkeys(token for token in ends if token is not None))
        self.vocabulary = from_tokenizer(self.tokenizer, eos_token=self.end_tokens)
        self.embedding = network.get_input_embeddings()
        self.tokenizer.add_tokens([_EMBEDS_MARKER], special_tokens=True)
        self.embeds_token: int = self.tokenizer.convert_tokens_to_ids(_EMBEDS_MARKER)
        """Holds the place of each row of a `prompt_embeds` part. The model has no embedding for it."""
        markers = [token.content for token in self.tokenizer.added_tokens_decoder.values() if token.special]
        self._markers = re.compile("|".join(map(re.escape, markers)) or "(?!)")

    @abstractmethod
    def open(self, request: ChatRequest) -> Run: ...

    def forget(self) -> None:  # noqa: B027
        """Drop whatever is kept of earlier requests. Any thread may call this."""

    def room_after(self, prompt_tokens: int) -> int:
        """How many tokens may still be written; a prompt that leaves none is refused."""
        if prompt_tokens >= self.context_tokens:
            raise RequestError(
                f"This model's maximum context length is {self.context_tokens} tokens, but the prompt has "
                f"at least {prompt_tokens}. Send less text or fewer images."
            )
        return self.context_tokens - prompt_tokens

    def render(self, request: ChatRequest) -> tuple[str, list[torch.Tensor]]:
        """The prompt as text, with a placeholder for each image and each given embedding; and those."""
        if request.images and not self.sees:
            raise RequestError(f"{request.model} reads text only; send images to a vision-language model.")
        try:
            text: str = self.tokenizer.apply_chat_template(
                [{"role": each.role, "content": self._content(each)} for each in request.messages],
                chat_template=self._template,
                tokenize=False,
                add_generation_prompt=not request.continue_final_message,
                continue_final_message=request.continue_final_message,
                enable_thinking=False,
            )
        except (TemplateError, ValueError) as error:
            raise RequestError(f"The model's chat template refused these messages: {error}") from error
        given = [_decode_embeds(part, self.embedding.embedding_dim) for part in request.embeds]
        self.room_after(len(text) // _MOST_CHARACTERS_A_TOKEN + len(request.images) + sum(map(len, given)))
        counts = map(len, given)
        return re.sub(_EMBEDS_MARKER, lambda found: found[0] * next(counts), text), [*chain(*given)]

    def _content(self, message: Message) -> str | list[dict[str, str]]:
        parts = [
            {"type": "image"}
            if isinstance(part, ImagePart)
            else {"type": "text", "text": self._defuse(part.text) if part.type == "text" else _EMBEDS_MARKER}
            for part in message.parts
        ]
        return parts if self.sees else "\n".join(part["text"] for part in parts)

    def _defuse(self, text: str) -> str:
        """Break control tokens such as `<image>` with a zero-width space, so that text stays text."""
        return self._markers.sub(lambda found: f"{found[0][0]}\u200b{found[0][1:]}", text)


def decode_image(image: ImageUrl) -> Image.Image:
    header, _, payload = image.url.partition(",")
    if not (header.startswith("data:") and header.endswith(";base64")):
        raise RequestError("An image must be a base64 data URI; this server fetches no addresses.")
    try:
        return ImageOps.exif_transpose(Image.open(io.BytesIO(base64.b64decode(payload)))).convert("RGB")
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise RequestError(f"An image could not be decoded ({error}); send a JPEG or PNG.") from error


def _decode_embeds(part: EmbedsPart, width: int) -> torch.Tensor:
    wanted = (
        f"A prompt_embeds part must hold finite floats of shape (tokens, {width}), saved by torch, in base64"
    )
    try:
        rows: torch.Tensor = torch.load(io.BytesIO(base64.b64decode(part.data)), "cpu", weights_only=True)
        fits = rows.layout == torch.strided and rows.shape[1:] == (width,) and rows.is_floating_point()
    except Exception as error:  # torch has no one error for a bad file
        raise RequestError(f"{wanted} ({type(error).__name__}).") from error
    # A saved view can claim far more rows than the request holds.
    if not (fits and 0 < rows.nbytes <= len(part.data) and rows.isfinite().all()):
        raise RequestError(f"{wanted}; this is {rows.dtype} of shape {tuple(rows.shape)}.")
    return rows.detach().float()
