"""Whether a text holds a word, in any of its forms."""

from collections.abc import Iterable

from memory.search.terms import terms_of

STEM = 4


def lacking(words: Iterable[str], terms: Iterable[str]) -> list[str]:
    """The words that begin like none of the terms."""
    stems = {term[:STEM] for term in terms}
    return [word for word in words if not {term[:STEM] for term in terms_of(word)} <= stems]
