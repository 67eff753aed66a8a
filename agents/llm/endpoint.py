"""One OpenAI-compatible endpoint: what it can do, its deadline, its concurrency limit and its retries."""

import asyncio
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any

import httpx2
import openai

from agents.errors import ContextOverflowError, EndpointError, RefusalError
from agents.llm.adapter import Adapter
from agents.llm.completion import Completion as Completion
from agents.llm.completion import OnToken as OnToken
from agents.llm.completion import read_stream, read_whole
from agents.llm.connection import Connection
from agents.llm.dialects import DIALECTS, Call, DialectName, recognise
from agents.llm.size import SIZES, SMALL, Size, SizeName, size_of

OVERFLOW = re.compile(r"maximum (context|model) length|context.(length|size|window)", re.I)
CONTEXT_LIMIT = re.compile(r"(?:maximum \w+ length (?:is|of) |context (?:size|length) \()(\d+)", re.I)
PROMPT_LENGTH = re.compile(r"(?:request|input|prompt) \((?:length )?(\d+)", re.I)
IMAGE_LIMIT = re.compile(r"at most ([1-9]\d*) image", re.I)
# llama.cpp's slots share one context by default, and when it is full every call in progress fails.
CROWDED, CROWDED_TRIES = re.compile(r"context size has been exceeded", re.I), 3
NO_TOOLS = re.compile(r"\btools\b|\btool.(choice|call|use)", re.I)


class TooManyImagesError(ContextOverflowError):
    """The server takes fewer images. The endpoint has noted its limit, or what a frame costs."""


class NoToolCallsError(EndpointError):
    """The server refuses native tool calls. The endpoint has noted that in `has_tool_calls`."""


@dataclass(frozen=True)
class EndpointConfig:
    base_url: str
    model: str | None = None
    api_key: str | None = field(default=None, repr=False)
    dialect: DialectName | None = None
    context_tokens: int | None = None
    max_images: int = 80
    size: SizeName | None = None
    concurrency: int = 8
    timeout_s: float = 300.0
    adapter: Adapter | None = None


@dataclass(frozen=True)
class Profile:
    """What the settings and the server say about the model."""

    model: str
    dialect: DialectName
    context_tokens: int
    size: Size
    served_tokens: int | None = None
    """The context that the server states, if it does."""
    charged_frame_tokens: int = 0
    """What a frame costs at least, by the server's count of a prompt that it refused."""

    @property
    def frame_px(self) -> int:
        return self.size.frame_px

    @property
    def tokens_per_frame(self) -> int:
        usual = 80 if self.dialect == "embedded" and self.size is SMALL else (self.frame_px // 32) ** 2
        return max(usual, DIALECTS[self.dialect].least_frame_tokens, self.charged_frame_tokens)


class Endpoint:
    def __init__(self, config: EndpointConfig, transport: httpx2.AsyncBaseTransport | None = None) -> None:
        self.config = config
        self._connection = Connection(config.base_url, config.api_key, config.timeout_s, transport)
        self._client, self.address = self._connection.client, self._connection.address
        self._slots = asyncio.Semaphore(config.concurrency)
        # Background work leaves a slot free, so that a question never queues behind it.
        self._background_slots = asyncio.Semaphore(max(1, config.concurrency - 1))
        self._crowded = False
        """Calls have overfilled a context that they share, so they now go one at a time."""
        self._alone, self._background_alone = asyncio.Lock(), asyncio.Lock()
        self._refused: set[str] = set()
        self._profile: Profile | None = None
        self.has_logprobs = True
        self.has_tool_calls: bool | None = None
        """None until the server has made or refused one."""
        self.thinks = False
        """The model thinks although it was asked not to, so its replies need more tokens."""

    async def profile(self) -> Profile:
        if self._profile is None:
            async with self._connection.guarded():
                found = await self._discover()
            if self._profile is None:  # another call may have finished first, and learnt more since
                self._profile, self.has_logprobs = found, DIALECTS[found.dialect].logprobs
                self.has_tool_calls = None if DIALECTS[found.dialect].tool_calls else False
        return self._profile

    def shrink_context(self, failed_tokens: int) -> None:
        """Remember that a prompt of this estimated size did not fit."""
        self._limit_context(failed_tokens * 2 // 3)

    async def complete(self, call: Call, on_token: OnToken | None = None) -> Completion:
        profile = await self.profile()
        for tries_left in reversed(range(CROWDED_TRIES)):
            async with self._turn(call), self._connection.guarded():
                try:
                    completion = await self._negotiate(profile, call, on_token)
                    break
                except openai.APIError as error:
                    if not (tries_left and CROWDED.search(error.message)):
                        raise
                    self._crowded, on_token = True, None  # some tokens may have been passed on
        self.thinks |= completion.thought and not call.think
        if completion.tool_calls:
            self.has_tool_calls = True
        return completion

    async def close(self) -> None:
        await self._client.close()

    @asynccontextmanager
    async def _turn(self, call: Call) -> AsyncIterator[None]:
        async with AsyncExitStack() as held:
            if call.background:
                await held.enter_async_context(self._background_slots)
            await held.enter_async_context(self._slots)
            if self._crowded:
                if call.background:
                    await held.enter_async_context(self._background_alone)
                await held.enter_async_context(self._alone)
            yield

    def _limit_context(self, tokens: int) -> None:
        if self._profile:
            fits = min(self._profile.context_tokens, max(1024, tokens))
            self._profile = replace(self._profile, context_tokens=fits)

    def _charge_frames(self, tokens: int) -> None:
        if self._profile and tokens > self._profile.charged_frame_tokens:
            self._profile = replace(self._profile, charged_frame_tokens=tokens)

    async def _discover(self) -> Profile:
        config, served = self.config, []
        with suppress(openai.NotFoundError, openai.PermissionDeniedError):
            served = (await self._client.models.list()).data or []
        bases = [entry.id for entry in served if not getattr(entry, "parent", None)]  # not LoRA adapters
        if not config.model and len(bases) != 1:
            raise (RefusalError if bases else EndpointError)(  # a server that is starting may list none
                f"{self.address} lists {len(bases) or 'no'} models. "
                "Set the agent's MODEL, and check that its BASE_URL ends in /v1."
            )
        model = config.model or bases[0]
        entry = next((entry for entry in served if entry.id == model), None)
        if config.adapter:
            self._require_served(config.adapter, model, served)
        owner = getattr(entry or next(iter(served), None), "owned_by", None)
        dialect = config.dialect or recognise(config.base_url, owner)
        if dialect == "llamacpp" and len(served) == 1:  # it answers to any name
            entry = served[0]
        meta = getattr(entry, "meta", None) or {}
        stated = getattr(entry, "max_model_len", None) or meta.get("n_ctx")
        context = config.context_tokens or stated or DIALECTS[dialect].context_tokens
        size = SIZES[config.size] if config.size else size_of(model, meta.get("n_params"))
        return Profile(model, dialect, context, size, stated)

    def _require_served(self, adapter: Adapter, model: str, served: Sequence[Any]) -> None:
        """vLLM gives the real name behind an alias as `root`."""
        roots = {entry.id: getattr(entry, "root", None) or entry.id for entry in served}
        if refusal := adapter.refusal(roots.get(model, model)):
            raise RefusalError(f"{refusal}.")
        if adapter.name not in roots:
            raise RefusalError(
                f"{self.address} does not serve the adapter {adapter.name}. Start vLLM with --enable-lora "
                f"--enable-prompt-embeds --lora-modules {adapter.name}={adapter.folder}"
            )

    async def _negotiate(self, profile: Profile, call: Call, on_token: OnToken | None) -> Completion:
        """A server that refuses a field by name is asked without it: from then on, if that works."""
        refused, adapter = set(self._refused), self.config.adapter
        while True:
            body = DIALECTS[profile.dialect].body(call, refused)
            try:
                reply = await self._client.chat.completions.create(
                    model=adapter.name if adapter and call.tuned else profile.model,
                    messages=call.messages,  # type: ignore[arg-type]
                    stream=call.stream,
                    extra_body=body,
                )
            except openai.APIStatusError as error:
                refusal = error.status_code in (400, 403, 413, 422)
                if refusal:
                    self._raise_if_too_large(error, profile, call)
                fields = [name for name in body if name != "tools"]
                if (
                    refusal
                    and fields
                    and (named := re.search(rf"\b({'|'.join(fields)})\b", error.message.lower()))
                ):
                    refused.add(named[1])
                elif call.tools and not self.has_tool_calls and NO_TOOLS.search(error.message):
                    self.has_tool_calls = False
                    raise NoToolCallsError(f"{self.address} takes no tool calls.") from None
                else:
                    raise
            else:
                self._refused |= refused
                return await read_stream(reply, on_token) if call.stream else read_whole(reply)

    def _raise_if_too_large(self, error: openai.APIStatusError, profile: Profile, call: Call) -> None:
        """A limit that the server names holds from now on."""
        if images := IMAGE_LIMIT.search(error.message):
            self.config = replace(self.config, max_images=int(images[1]))
            raise TooManyImagesError(
                f"{self.address} takes {images[1]} images a prompt. Lower its MAX_IMAGES setting."
            ) from None
        if error.status_code == 413 or OVERFLOW.search(error.message):
            if limit := CONTEXT_LIMIT.search(error.message):
                self._limit_context(int(limit[1]))
            length = PROMPT_LENGTH.search(error.message)
            self._charge_frames(frame_tokens := call.least_frame_tokens(int(length[1]) if length else 0))
            raise (TooManyImagesError if frame_tokens > profile.tokens_per_frame else ContextOverflowError)(
                f"A prompt does not fit {self.address}. Give its model a longer context, "
                "or lower its CONTEXT_TOKENS setting."
            ) from None
