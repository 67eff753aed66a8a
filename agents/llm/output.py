"""Reads what a model wrote. Each reader raises ValueError for output that must not be used."""

import math
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from pydantic import BaseModel

from agents.llm.completion import Completion

Reply = TypeVar("Reply", bound=BaseModel)
UNSTATED_CONFIDENCE = 0.9
LOOP_RATIO = 2.6
SHORTEST_STUTTER = 24  # characters, so that 1000000 is none
_ENDINGS = ".!?\u3002\uff01\uff1f"
_SENTENCE = re.compile(r"(?<=[.!?])\s+|(?<=[\u3002\uff01\uff1f])|\n+")


@dataclass(frozen=True)
class Odds:
    """A probability for each label."""

    probabilities: dict[str, float]
    from_logprobs: bool = True
    """Otherwise from the confidence that the model stated."""

    @property
    def best(self) -> str:
        return max(self.probabilities, key=lambda label: self.probabilities[label])

    @property
    def yes(self) -> float:
        return self.probabilities["Yes"]

    @property
    def source(self) -> str:
        return "logprobs" if self.from_logprobs else "stated confidence"


def log_odds(probability: float) -> float:
    probability = min(max(probability, 1e-4), 1 - 1e-4)
    return math.log(probability / (1 - probability))


def read_text(completion: Completion) -> str:
    """Prose, without a last sentence that the length limit broke off."""
    text = completion.text
    if not any(character.isalnum() for character in text):
        raise ValueError("an empty reply")
    sentences = [sentence for sentence in _SENTENCE.split(text) if sentence.strip()]
    repeats = len(sentences) >= 3 and len(set(sentences)) <= len(sentences) / 2
    runs = (run[0] for run in re.finditer(r"(.{1,60}?)\1{5,}", text))
    stutters = any(len(run) >= SHORTEST_STUTTER and re.search(r"[^\W_]", run) for run in runs)
    if repeats or stutters or len(text.encode()) > LOOP_RATIO * len(zlib.compress(text.encode())) + 400:
        raise ValueError("a reply that repeats itself")
    if completion.finish_reason == "length" and len(sentences) > 1 and text[-1] not in _ENDINGS:
        return text.removesuffix(sentences[-1]).strip()
    return text


def read_json(completion: Completion, shape: type[Reply]) -> Reply:
    text = completion.text
    try:
        return shape.model_validate_json(text[text.index("{") : text.rindex("}") + 1])
    except ValueError:
        raise ValueError("malformed JSON") from None


def read_odds(completion: Completion, labels: Sequence[str]) -> Odds:
    """From the first token's logprobs; failing that, from the label and the confidence in the text."""
    mass = dict.fromkeys(labels, 0.0)
    by_spelling = {spelling: label for label in labels for spelling in (label, label.lower(), label.upper())}
    for token, logprob in completion.first_logprobs.items():
        if label := by_spelling.get(token.strip(" \n*(.")):
            mass[label] += math.exp(logprob)
    if len(completion.first_logprobs) > 1 and (total := sum(mass.values())) > 0.05:
        return Odds({label: share / total for label, share in mass.items()})
    chosen, after = _written_label(completion.text, labels)
    sure = max(_stated_confidence(after, completion.finish_reason == "length"), 1 / len(labels) + 0.01)
    sure = sure if len(labels) > 1 else 1.0
    rest = (1 - sure) / max(1, len(labels) - 1)
    return Odds({label: sure if label == chosen else rest for label in labels}, from_logprobs=False)


def _written_label(text: str, labels: Sequence[str]) -> tuple[str, str]:
    """The label and what follows it. One that stands alone beats the word in "A dog" or "No doubt"."""
    words = "|".join(label if len(label) == 1 else f"(?i:{label})" for label in labels)
    label = rf"\b({words})\b(?!['\u2019]\w)"
    written = re.search(rf"{label}(?! [a-z])", text) or re.search(rf"(?!(?:A|I) [a-z]){label}", text)
    if not written:
        raise ValueError(f"a reply that is none of {', '.join(labels)}")
    return next(each for each in labels if each.lower() == written[1].lower()), text[written.end() :]


def _stated_confidence(text: str, cut_off: bool) -> float:
    """A percentage, or a number that ends a whole reply. Any other may belong to an option's text."""
    number = r"(?<![\d.:])(\d{1,3}(?:\.\d+)?)"
    if found := re.search(rf"{number} ?(?:%|/ ?100)", text):
        return min(float(found[1]) / 100, 1.0)
    if not cut_off and (found := re.search(rf"{number}\W*$", text)) and (value := float(found[1])) <= 100:
        return value if "." in found[1] and value <= 1 else value / 100
    return UNSTATED_CONFIDENCE
