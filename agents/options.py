"""Matches an answer in words to an option. A small language model reads well, but picks letters badly."""

from collections.abc import Sequence

from memory.search.terms import terms_of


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
    """The option that says that there is no such thing."""
    return option_named("no, none, never, neither, 0, zero", options)
