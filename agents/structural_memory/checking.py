"""Holds what a large model wrote to its evidence."""

import re
from collections.abc import Sequence

from agents.stems import lacking
from agents.structural_memory.grammar import capitalised, classes_of, is_english, words_of
from agents.structural_memory.sentences import split
from agents.structural_memory.titles import TITLE_CHARS
from memory.search.terms import terms_of

_PREAMBLE = re.compile(
    r"^(?:In )?(?:This|The) (?:(?:part|section|segment|chapter|portion)(?: of the \w+)?|recording|video|clip)"
    r"(?:, | (?:shows|depicts|features|is about) (?:that )?"
    r"| (?=(?:discuss|explain|cover|describ|present)\w*s ))"
)


def checked_text(text: str, evidence: Sequence[str]) -> str:
    """Without its preamble, a sentence that was cut off, and any with a name or figure of its own."""
    terms = terms_of(" ".join(evidence))
    sentences = [capitalised(_PREAMBLE.sub("", sentence)) for sentence in split(text.replace("**", ""))]
    return " ".join(one for one in sentences if not (_invents(one, terms) or _dangles(one)))


def checked_title(text: str, evidence: Sequence[str]) -> str:
    """Empty if it will not do. One that is too long is never cut."""
    title = text.splitlines()[0].removeprefix("Title:").strip("\"'\u201c\u201d*#., ")
    fits = 0 < len(title) <= TITLE_CHARS and not _dangles(title)
    return title if fits and not _invents(title, terms_of(" ".join(evidence))) else ""


def _invents(sentence: str, terms: set[str]) -> bool:
    """German gives every noun a capital, so outside English only figures are checked, and odd capitals."""
    words = words_of(sentence)
    names = [word for word in words if word[1:] != word[1:].lower()]
    if is_english(words) or " the " in sentence:
        kinds = enumerate(zip(words, classes_of(words), strict=True))
        names += [w for i, (w, kind) in kinds if len(w) > 1 and w[0].isupper() and (i or kind == "P")]
    figures = {re.sub(r"\D", "", figure) for figure in re.findall(r"\d(?:[\d,.]*\d)?", sentence)}
    return bool(figures - terms or lacking((re.sub(r"['\u2019]s$", "", name) for name in names), terms))


def _dangles(text: str) -> bool:
    return bool(re.search(r"(?i)(?:\b(?:an?|the|and|or|of|with|to|for)|[,:;|(-])$", text))
