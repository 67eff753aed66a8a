"""A model's reply, without its thoughts, whether it came whole or as a stream."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any

ABSENT_LOGPROB = -9000
BROKEN_OFF = ("insufficient_system_resource", "aborted", "abort", "error", "content_filter")
THINK, END_THINK = "<think>", "</think>"
# A server that thinks between tool calls wants its thoughts back, in whichever field it gave them.
SENT_BACK = {"content", "tool_calls", "reasoning", "reasoning_content", "reasoning_details"}

OnToken = Callable[[str], None]


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """JSON, as the model wrote it."""


@dataclass(frozen=True)
class Completion:
    text: str
    finish_reason: str | None = None
    first_logprobs: Mapping[str, float] = field(default_factory=dict)
    prompt_tokens: int = 0
    completion_tokens: int = 0
    thought: bool = False
    """The model spent tokens on thinking first."""
    likelihood: float | None = None
    """The mean probability of its tokens."""
    tool_calls: Sequence[ToolCall] = ()
    message: Mapping[str, Any] = field(default_factory=dict)
    """The reply as the next request of a conversation repeats it."""


def read_whole(reply: Any) -> Completion:
    choice = reply.choices[0]
    text = choice.message.content or ""
    tokens = (choice.logprobs and choice.logprobs.content) or []
    thought = _has_reasoning(choice.message)
    if thought or _split(text)[0]:  # logprobs start with the thoughts, not with the answer
        ends = [index for index, token in enumerate(tokens) if END_THINK in token.token]
        tokens = tokens[ends[0] + 1 :] if ends else []
    first = next((token for token in tokens if token.token.strip(" \n*(")), None)
    logprobs = {
        top.token: top.logprob for top in (first and first.top_logprobs) or [] if top.logprob > ABSENT_LOGPROB
    }
    calls = [
        ToolCall(c.id, c.function.name, c.function.arguments or "{}") for c in choice.message.tool_calls or ()
    ]
    message = choice.message.model_dump(include=SENT_BACK, exclude_none=True, warnings=False)
    return replace(
        _completion(text, choice.finish_reason, logprobs, reply.usage, thought),
        likelihood=fmean(math.exp(token.logprob) for token in tokens) if tokens else None,
        tool_calls=calls,
        message={"role": "assistant", "content": ""}
        | {name: value for name, value in message.items() if value != []},
    )


async def read_stream(stream: Any, on_token: OnToken | None) -> Completion:
    text, finish_reason, usage, thought = "", None, None, False
    async with stream:
        async for chunk in stream:
            usage = chunk.usage or usage
            for choice in chunk.choices or []:
                finish_reason = choice.finish_reason or finish_reason
                thought |= _has_reasoning(choice.delta)
                text += (token := getattr(choice.delta, "content", None) or "")
                if on_token and token and (answer := _split(text)[1].lstrip()):
                    on_token(answer[-len(token) :])
    if not (text or finish_reason):
        raise ValueError("the reply is no stream of a completion")
    return _completion(text, finish_reason, {}, usage, thought)


def _has_reasoning(message: Any) -> bool:
    return bool(getattr(message, "reasoning", None) or getattr(message, "reasoning_content", None))


def _split(text: str) -> tuple[str, str]:
    """Thoughts and answer. A server with no reasoning parser leaves both in the text."""
    thoughts, end, answer = text.partition(END_THINK)
    return (thoughts + end, answer) if end or text.lstrip().startswith(THINK) else ("", text)


def _completion(
    text: str, finish_reason: str | None, logprobs: dict[str, float], usage: Any, thought: bool
) -> Completion:
    thoughts, answer = _split(text)
    if finish_reason in BROKEN_OFF:
        answer, logprobs = "", {}
    hidden = getattr(getattr(usage, "completion_tokens_details", None), "reasoning_tokens", None)
    counts = (usage.prompt_tokens or 0, usage.completion_tokens or 0) if usage else (0, 0)
    return Completion(answer.strip(), finish_reason, logprobs, *counts, bool(thought or thoughts or hidden))
