"""How OpenAI-compatible servers differ, and the request that each one is sent."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import urlsplit

DialectName = Literal["embedded", "vllm", "sglang", "llamacpp", "deepseek", "openai", "ollama", "generic"]
TOP_LOGPROBS = 20
BACKGROUND_PRIORITY = 10


@dataclass(frozen=True)
class Call:
    """What an agent wants of one completion."""

    messages: Sequence[Mapping[str, Any]]
    max_tokens: int
    temperature: float = 0.0
    labels: Sequence[str] = ()
    """If given, the reply is one of these, and the logprobs of its first token are wanted."""
    schema: Mapping[str, Any] | None = None
    stream: bool = False
    background: bool = False
    tuned: bool = False
    """It goes to the endpoint's adapter, if there is one."""
    tools: Sequence[Mapping[str, Any]] = ()
    """Functions that the model may call. None is forced: DeepSeek refuses `tool_choice` while it thinks."""
    think: bool = False
    scored: bool = False
    """The logprob of each token that is written is wanted."""

    def least_frame_tokens(self, prompt_tokens: int) -> int:
        """What each frame must have cost, if a server counted so many. Text takes at most one a byte."""
        texts, frames = [json.dumps(self.tools)], 0
        for message in self.messages:
            for part in message["content"] if isinstance(message["content"], list) else [message]:
                if "image_url" in part:
                    frames += 1
                else:
                    texts.append(part.get("text") or str(part))
        return (prompt_tokens - len("".join(texts).encode())) // frames if frames else 0


@dataclass(frozen=True)
class Dialect:
    context_tokens: int
    """Assumed where the server does not state it."""
    no_thinking: Mapping[str, Any] = field(default_factory=dict)
    thinking: Mapping[str, Any] = field(default_factory=dict)
    length_field: str = "max_tokens"
    json_schema: bool = True
    constrains_labels: bool = False
    logprobs: bool = True
    priorities: bool = False
    tool_calls: bool = True
    least_frame_tokens: int = 0
    """What the server may charge for a frame, however small."""

    def body(self, call: Call, refused: set[str]) -> dict[str, Any]:
        """The request's fields, without those that this server has refused."""
        length_field = self.length_field
        if length_field in refused:
            length_field = "max_completion_tokens" if length_field == "max_tokens" else "max_tokens"
        # Greedy thinking tends to loop, so it keeps the model's own temperature.
        manner = self.thinking if call.think else {"temperature": call.temperature, **self.no_thinking}
        body = {length_field: call.max_tokens, **manner}
        if call.tools:
            body["tools"] = [{"type": "function", "function": tool} for tool in call.tools]
        if call.labels and self.logprobs and not refused & {"logprobs", "top_logprobs"}:
            body |= {"logprobs": True, "top_logprobs": TOP_LOGPROBS}
            if self.constrains_labels:
                # Some models begin a reply with a space, and are poor judges of a token without one.
                body["structured_outputs"] = {"choice": [*call.labels, *(f" {one}" for one in call.labels)]}
        elif call.scored and self.logprobs and "logprobs" not in refused:
            body["logprobs"] = True
        if call.schema:
            schema = {"type": "json_schema", "json_schema": {"name": "reply", "schema": call.schema}}
            body["response_format"] = schema if self.json_schema else {"type": "json_object"}
        if call.stream:
            body["stream_options"] = {"include_usage": True}
        if call.background and self.priorities:
            body["priority"] = BACKGROUND_PRIORITY
        return {name: value for name, value in body.items() if name not in refused}


_TEMPLATE_OFF, _TEMPLATE_ON = ({"chat_template_kwargs": {"enable_thinking": on}} for on in (False, True))
DIALECTS: dict[DialectName, Dialect] = {
    "embedded": Dialect(8192, constrains_labels=True, priorities=True, tool_calls=False),
    "vllm": Dialect(32_768, _TEMPLATE_OFF, _TEMPLATE_ON, constrains_labels=True, priorities=True),
    "sglang": Dialect(32_768, _TEMPLATE_OFF, _TEMPLATE_ON),
    "llamacpp": Dialect(16_384, _TEMPLATE_OFF, _TEMPLATE_ON),
    # DeepSeek's logprobs are reported to be only 0 and -9999.
    "deepseek": Dialect(
        128_000,
        {"thinking": {"type": "disabled"}},
        {"thinking": {"type": "enabled"}},
        json_schema=False,
        logprobs=False,
    ),
    "openai": Dialect(
        128_000,
        {"reasoning_effort": "none"},
        {"reasoning_effort": "medium"},
        length_field="max_completion_tokens",
    ),
    # Ollama drops the start of a prompt that is too long without a word, so assume its smallest context.
    # It counts 768 tokens for any frame, and enlarges Qwen-VL's to 1,024, rounding each side up.
    "ollama": Dialect(
        4096, {"reasoning_effort": "none"}, {"reasoning_effort": "medium"}, least_frame_tokens=1152
    ),
    "generic": Dialect(16_384),
}
_BY_HOST: dict[str | None, DialectName] = {"api.deepseek.com": "deepseek", "api.openai.com": "openai"}
_BY_OWNER: dict[str | None, DialectName] = {
    "vllm": "vllm",
    "sglang": "sglang",
    "llamacpp": "llamacpp",
    "deepseek": "deepseek",
    "openai": "openai",
    "library": "ollama",
}


def recognise(base_url: str, owned_by: str | None) -> DialectName:
    """`owned_by` comes from the server's list of models."""
    url = urlsplit(base_url)
    return (
        _BY_HOST.get(url.hostname)
        or _BY_OWNER.get(owned_by)
        or ("ollama" if url.port == 11434 else "generic")
    )
