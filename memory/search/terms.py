"""Splits text into the terms that exact matching works on, in any script."""

import unicodedata

import regex

LONGEST_TERM = 64
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_WORD = regex.compile(r"[\p{L}\p{M}]+|\p{N}+")
_COMPOUND = regex.compile(r"\w+(?:[-./,:]\w+)*")


def terms_of(text: str) -> set[str]:
    """Words and numbers, codes with their punctuation removed, and pairs of unspaced characters.

    "XK-42" gives `xk`, `42` and `xk42`, so it meets "XK 42" and "XK42"; "4,200" meets "4200".
    """
    text = unicodedata.normalize("NFKC", text).casefold()
    pairs = regex.findall(_UNSPACED + "{2}", text, overlapped=True)
    text = regex.sub(_UNSPACED, " ", text)
    codes = ["".join(_WORD.findall(compound)) for compound in _COMPOUND.findall(text)]
    return {_singular(term)[:LONGEST_TERM] for term in (*pairs, *codes, *_WORD.findall(text)) if term}


def _singular(term: str) -> str:
    return term.removesuffix("s") if len(term) > 3 else term
