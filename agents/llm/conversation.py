"""A conversation with a model that calls tools, natively or, where its server cannot, in JSON."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

from pydantic import BaseModel, Field

from agents.llm.completion import Completion, ToolCall
from agents.llm.output import read_json
from agents.llm.prompt import BYTES_PER_TOKEN, SHORTEST_NOTE, Prompt, image_part, thinned
from memory.files.frames import Frame

CUT = " [The rest was left out to fit the context.]"


class WrittenCall(BaseModel):
    tool: str
    arguments: dict[str, Any] = {}


class WrittenCalls(BaseModel):
    calls: list[WrittenCall] = Field(min_length=1)


@dataclass(frozen=True)
class Told:
    """What the model is told: by the user, or as the result of its `call`."""

    text: str
    frames: Sequence[tuple[str, Frame]] = ()
    """Each with its label."""
    call: ToolCall | None = None


@dataclass
class Conversation:
    instructions: str
    tools: Sequence[Mapping[str, Any]]
    """Each has a `name`, a `description` and the schema of its `parameters`."""
    turns: list[Told | Completion] = field(default_factory=list)

    @property
    def frame_count(self) -> int:
        return sum(len(turn.frames) for turn in self.turns if isinstance(turn, Told))

    def messages(self, *, native: bool) -> list[dict[str, Any]]:
        in_json = (
            ""
            if native
            else "\n\n" + Prompt("reasoning/json_calls", {"tools": json.dumps(self.tools)}).text()
        )
        messages: list[dict[str, Any]] = [{"role": "system", "content": self.instructions + in_json}]
        for _, group in groupby(self.turns, type):
            turns = list(group)
            messages += [dict(turn.message) for turn in turns if isinstance(turn, Completion)]
            messages += _told([turn for turn in turns if isinstance(turn, Told)], native)
        return messages

    def fit(self, *, tokens: int, frames: int, tokens_per_frame: int) -> bool:
        """Cut the longest texts until they leave a third of the room, and keep the newest frames that fit.

        Returns whether any text was cut.
        """
        cut = False
        for_frames = min(tokens // 3, min(frames, self.frame_count) * tokens_per_frame)
        while self.tokens(0) > tokens - for_frames:
            told = {at: turn for at, turn in enumerate(self.turns) if isinstance(turn, Told)}
            at, longest = max(told.items(), key=lambda entry: len(entry[1].text))
            if len(longest.text) <= 2 * SHORTEST_NOTE:
                break
            self.turns[at], cut = replace(longest, text=longest.text[: len(longest.text) // 2] + CUT), True
        self._keep_frames(max(0, min(frames, (tokens - self.tokens(0)) // tokens_per_frame)))
        return cut

    def tokens(self, tokens_per_frame: int) -> int:
        """An estimate from above."""
        texts = (turn.text if isinstance(turn, Told) else str(turn.message) for turn in self.turns)
        size = len("".join([self.instructions, json.dumps(self.tools), *texts]).encode())
        return size // BYTES_PER_TOKEN + self.frame_count * tokens_per_frame

    def _keep_frames(self, room: int) -> None:
        """The results of one turn share the room, and earlier turns get what is left."""
        for _, group in groupby(reversed([*enumerate(self.turns)]), lambda entry: type(entry[1])):
            told = [(at, turn) for at, turn in group if isinstance(turn, Told)]
            told.sort(key=lambda entry: len(entry[1].frames))
            for done, (at, turn) in enumerate(told):
                kept = thinned(turn.frames, room // (len(told) - done))
                self.turns[at], room = replace(turn, frames=kept), room - len(kept)


def calls_in(reply: Completion) -> Sequence[ToolCall]:
    """Native calls, or else those written in JSON. None if the reply is prose."""
    if reply.tool_calls:
        return reply.tool_calls
    try:
        return [ToolCall("", c.tool, json.dumps(c.arguments)) for c in read_json(reply, WrittenCalls).calls]
    except ValueError:
        return ()


def _told(turns: Sequence[Told], native: bool) -> list[dict[str, Any]]:
    """A tool's message can hold no image, so the frames follow in one from the user."""
    messages: list[dict[str, Any]] = []
    parts: list[dict[str, Any]] = []
    for turn in turns:
        if native and turn.call and turn.call.id:
            messages.append({"role": "tool", "tool_call_id": turn.call.id, "content": turn.text})
        else:
            parts.append(
                {"type": "text", "text": f"{turn.call.name}: {turn.text}" if turn.call else turn.text}
            )
        for label, frame in turn.frames:
            parts += [{"type": "text", "text": label}, image_part(frame)]
    if any(turn.frames for turn in turns):
        return [*messages, {"role": "user", "content": parts}]
    return [
        *messages,
        *[{"role": "user", "content": "\n\n".join(part["text"] for part in parts)}] * bool(parts),
    ]
