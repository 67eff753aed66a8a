"""English word classes, one letter to a word, so that a phrase is found with a regular expression."""

import regex
from textblob.en import lexicon, parser

NOUN_PHRASE = r"(?:D[GV]?)?C?(?:J&J|[JNP])*[NP]"
_CLASSES = {"NNP": "P", "NN": "N", "JJ": "J", "CD": "C", "DT": "D", "PRP$": "D", "CC": "&", "IN": "I"}
_CLASSES |= {"TO": "I", "RP": "I", "VBG": "G", "VB": "V", "RB": "R"}
_OWN = dict.fromkeys(("is", "are"), "B") | {"of": "O", "front": "I", "top": "I", "next": "I"}
_OWN |= dict.fromkeys(("that", "while", "as", "because", "if", "whether", "although", "or", "but", "no"), ".")
_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+(?:[-'\u2019.,][\p{L}\p{M}\p{N}]+)*|\S")


def words_of(text: str) -> list[str]:
    """Each mark of punctuation is a word too."""
    return list(_WORD.findall(text))


def classes_of(words: list[str]) -> str:
    """Noun, Proper noun, adJective, Count, Determiner, Verb, its -inG form, Be, In, Of, adveRb, & or `.`."""
    tags = [tag for _, tag in parser.find_tags([word.replace("\u2019", "'") for word in words])]
    return "".join(map(_class, words, tags))


def is_english(words: list[str]) -> bool:
    """Names say nothing of the language, so capitalised words count only where there are no others."""
    spelt = [word for word in words if word.isalpha() and len(word) > 1]
    spelt = [word for word in spelt if word.islower()] or spelt
    return sum(word in lexicon or word.lower() in lexicon for word in spelt) > 0.7 * len(spelt)


def capitalised(text: str) -> str:
    """A name such as "iPhone" keeps its case."""
    return text[:1].upper() + text[1:] if text.partition(" ")[0].islower() else text


def listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def _class(word: str, tag: str) -> str:
    if not word[0].isalnum() or regex.search(
        r"['\u2019](?:m|re|ve|ll|d|t)$|^(?i:it|that|there|here|let)\W", word
    ):
        return "."
    if tag.startswith("NNP") and (word.islower() or (word not in lexicon and word.lower() in lexicon)):
        return "N"  # it has no capital, or has one only because it comes first
    return _OWN.get(word) or next((name for start, name in _CLASSES.items() if tag.startswith(start)), ".")
