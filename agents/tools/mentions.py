"""Finds words in speech and screen text."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

from agents.footage import Footage
from agents.inquiry import Inquiry
from agents.question import Evidence
from agents.tools.result import joined
from memory.records import TextKind
from memory.search.terms import terms_of

# A long word may be misheard or mistyped by a letter, or be said with another ending.
LONG_WORD, NEARLY_THE_SAME = 6, 0.88
ENDINGS = ("", "d", "ed", "ing", "e")


def mentions(inquiry: Inquiry, words: str, kind: TextKind) -> list[Evidence]:
    """One for each time that the words are said, or for each stretch for which they stay on screen."""
    found = [item for footage in inquiry.scope for item in _in_one(inquiry, footage, words, kind)]
    return found if kind == "speech" else joined(found)


def _in_one(inquiry: Inquiry, footage: Footage, words: str, kind: TextKind) -> list[Evidence]:
    texts = footage.library.contents.texts(footage.video.id, kind, footage.span)
    held = [terms_of(text.text) for text in texts]
    vocabulary = list(set().union(*held))
    wanted = [_spellings(term, vocabulary) for term in terms_of(words)]
    found = []
    for text, terms in zip(texts, held, strict=True):
        if wanted and all(spellings & terms for spellings in wanted):
            lines = [line for line in text.text.splitlines() if set().union(*wanted) & terms_of(line)]
            repeats = len(re.findall(rf"\b{re.escape(words)}s?\b", text.text, re.IGNORECASE))
            item = inquiry.cite(footage, text, "\n".join(lines), source=kind)
            found += [item] * (max(1, repeats) if kind == "speech" else 1)
    return found


def _spellings(term: str, vocabulary: Sequence[str]) -> set[str]:
    if not term.isalpha() or len(term) < 4:
        return {term}
    near = get_close_matches(term, vocabulary, 5, NEARLY_THE_SAME) if len(term) >= LONG_WORD else []
    return {*near, *(term + ending for ending in ENDINGS)}
