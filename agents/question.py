"""A question, and what comes back."""

from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import TYPE_CHECKING, Literal

from memory.records import Span, Video

if TYPE_CHECKING:  # it loads the decoder and ChromaDB, which `gopzoom list` can do without
    from memory.files.frames import Frame

Source = Literal["picture", "speech", "screen", "page", "motion", "summary"]
Verdict = Literal["answered", "yes", "no", "not_found", "unknown"]
"""`not_found`: the question names something that is not there. `unknown`: the evidence does not tell."""


@dataclass(frozen=True)
class Question:
    text: str
    options: Sequence[str] = ()
    history: Sequence[tuple[str, str]] = ()
    """Earlier questions with their answers, oldest first."""
    wants_all: bool = False
    """It asks for a list, of which a small model that is told to be brief gives one item."""

    def option(self, letter: str) -> str:
        return self.options[ascii_uppercase.index(letter)]


@dataclass(frozen=True)
class Answer:
    text: str
    choice: str | None = None
    odds: Sequence[float] = ()
    """The probability of each option, where a model chose."""
    declined: bool = False
    """The model said that what it was given does not show the answer."""
    likelihood: float | None = None
    """The mean probability of the words that a model wrote, where its server gives that."""


@dataclass(frozen=True)
class Evidence(Span):
    """A window that was examined, and what was found in it."""

    video: Video
    text: str
    confidence: float | None = None
    source: Source = "picture"
    frames: Sequence["Frame"] = ()


@dataclass(frozen=True)
class Finding:
    answer: Answer
    citations: Sequence[Evidence] = ()
    verdict: Verdict = "answered"
    confidence: float | None = None
    """How likely the reply is to be right."""
    exhaustive: bool = False
    """It speaks for all of the scope, as a count does, and not only for the videos that it cites."""

    @property
    def found(self) -> bool:
        return self.verdict not in ("not_found", "unknown") and bool(self.citations)

    @classmethod
    def nothing(cls, verdict: Verdict, text: str, confidence: float | None = None) -> "Finding":
        return cls(Answer(text), (), verdict, confidence)


@dataclass(frozen=True)
class Step:
    """One entry of a trace."""

    step: str
    detail: str
    seconds: float
    video_id: str | None = None
    start_s: float | None = None
    end_s: float | None = None
    score: float | None = None
