"""Matches an answer in words to an option. A small language model reads well, but picks letters badly."""

import re
from collections.abc import Sequence

from agents.numbers import SPELT
from memory.search.terms import terms_of

_DENIAL = re.compile(
    r"\W*(?:(?:no|none|never|neither|nothing|nobody|not|false|zero)\b|0(?![\d.:,])|"
    r"(?:there|it|that|they) (?:is|are|was|were|does|do)(?: no\b| not\b|n't)|(?:it|that) never\b)"
)
_NUMBERS = {"none": 0, "never": 0, "once": 1, "twice": 2} | SPELT


def option_named(text: str, options: Sequence[str]) -> int | None:
    """The one option whose own terms, those that not all options share, the text holds the most of."""
    said, wordings = terms_of(text), [terms_of(option) for option in options]
    if said and wordings.count(said) == 1:  # as "walk" is, beside "walk fast"
        return wordings.index(said)
    shared = set.intersection(*wordings)
    shares = [len(said & (terms - shared)) / max(1, len(terms - shared)) for terms in wordings]
    best = max(shares)
    return shares.index(best) if best > 0.5 and shares.count(best) == 1 else None


def denial(options: Sequence[str]) -> int | None:
    """The one option that says that there is no such thing."""
    denials = [index for index, option in enumerate(options) if _DENIAL.match(option.lower())]
    return denials[0] if len(denials) == 1 else None


def affirmations(options: Sequence[str]) -> list[int]:
    """The options that say yes."""
    return [index for index, option in enumerate(options) if re.match(r"\W*(?:yes|true)\b", option.lower())]


def nearest_number(options: Sequence[str], count: int) -> int | None:
    """None unless each option states one number."""
    stated = [_numbers_in(option) for option in options]
    if not stated or any(len(numbers) != 1 for numbers in stated):
        return None
    return min(range(len(options)), key=lambda index: abs(stated[index][0] - count))


def number_in(text: str) -> int | None:
    return next(iter(_numbers_in(text)), None)


def _numbers_in(text: str) -> list[int]:
    words = re.findall(r"\d{1,9}|[a-z-]+", text.lower())
    return [
        int(word) if word.isdecimal() else _NUMBERS[word]
        for word in words
        if word.isdecimal() or word in _NUMBERS
    ]
