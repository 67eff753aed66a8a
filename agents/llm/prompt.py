"""A prompt: a packaged template, its values, timed frames, and notes that may be dropped to fit."""

import base64
import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files
from string import ascii_uppercase
from typing import Any, TypeVar

import jinja2

from memory.files.frames import Frame
from motion.times import clock

Item = TypeVar("Item")
BYTES_PER_TOKEN = 3  # low enough for every script
SHORTEST_NOTE = 200
_TURN_BREAK = "\n---\n"


def lettered(options: Sequence[str]) -> str:
    return "\n".join(f"{letter}. {option}" for letter, option in zip(ascii_uppercase, options, strict=False))


def thinned(items: Sequence[Item], count: int) -> list[Item]:
    """At most `count` items, evenly spread."""
    count = min(count, len(items))
    return [items[int((index + 0.5) * len(items) / count)] for index in range(count)]


def fingerprint(texts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(texts).encode()).hexdigest()[:8]


def image_part(frame: Frame) -> dict[str, Any]:
    url = f"data:image/jpeg;base64,{base64.b64encode(frame.jpeg).decode()}"
    return {"type": "image_url", "image_url": {"url": url}}


def stamp(time_s: float, digits: int) -> str:
    """ZoomV's equation 2."""
    return f"{round(time_s):0{digits}d}"


@dataclass(frozen=True)
class MotionFrame(Frame):
    """A key frame that its block's motion tokens follow, as in GOPAgen's equation 2."""

    tokens: str


@dataclass(frozen=True)
class Prompt:
    template: str
    values: Mapping[str, Any] = field(default_factory=dict)
    frames: Sequence[Frame] = ()
    notes: Sequence[str] = ()
    """Most important first."""
    stamp_digits: int = 0
    """If set, times are whole seconds padded to this width, not clock times."""
    suffix: str = ""
    tuned: bool = False
    """It goes to the agent's adapter, if there is one. Other prompts always go to the base model."""

    def messages(self) -> list[dict[str, Any]]:
        """Frames come first and the question last, so that an endpoint can reuse its work on the frames."""
        *examples, text = self._turns()
        messages: list[dict[str, Any]] = [
            {"role": ("user", "assistant")[index % 2], "content": turn} for index, turn in enumerate(examples)
        ]
        parts: list[dict[str, Any]] = []
        for frame in self.frames:
            parts += [image_part(frame), self._part_after(frame)]
        return [
            *messages,
            {"role": "user", "content": [*parts, {"type": "text", "text": text}] if parts else text},
        ]

    def fitted(self, *, tokens: int, frames: int, tokens_per_frame: int) -> "Prompt":
        """Thin the frames and drop the last notes, whichever takes more room, until the prompt fits."""
        prompt = replace(self, frames=thinned(self.frames, frames))
        while prompt.tokens(tokens_per_frame) > tokens:
            notes_tokens = sum(len(note.encode()) for note in prompt.notes) / BYTES_PER_TOKEN
            if len(prompt.frames) > 1 and len(prompt.frames) * tokens_per_frame >= notes_tokens:
                prompt = replace(prompt, frames=thinned(self.frames, len(prompt.frames) - 1))
            elif len(prompt.notes) > 1:
                prompt = replace(prompt, notes=prompt.notes[: len(prompt.notes) * 9 // 10])
            elif prompt.notes and len(note := prompt.notes[0]) > SHORTEST_NOTE:
                prompt = replace(prompt, notes=[note[: len(note) * 3 // 4]])
            else:
                break
        return prompt

    def tokens(self, tokens_per_frame: int) -> int:
        """An estimate from above."""
        return len("".join(self._turns()).encode()) // BYTES_PER_TOKEN + len(self.frames) * tokens_per_frame

    def text(self) -> str:
        """The last turn, without frames."""
        return self._turns()[-1]

    def _part_after(self, frame: Frame) -> dict[str, str]:
        if isinstance(frame, MotionFrame):
            return {"type": "prompt_embeds", "data": frame.tokens}
        time = stamp(frame.time_s, self.stamp_digits) if self.stamp_digits else f"({clock(frame.time_s)})"
        return {"type": "text", "text": f"{time}\n"}

    def _turns(self) -> list[str]:
        turns = [turn.render(notes=self.notes, **self.values).strip() for turn in _compiled(self.template)]
        return [*turns[:-1], turns[-1] + self.suffix]


@cache
def source(template: str) -> str:
    return files("agents").joinpath(f"roles/prompts/{template}.jinja").read_text("utf-8")


@cache
def _compiled(template: str) -> list[jinja2.Template]:
    """A line of `---` parts the turns of worked examples: user, assistant, and so on."""
    environment = jinja2.Environment(undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["lettered"] = lettered
    return [environment.from_string(turn) for turn in source(template).split(_TURN_BREAK)]
