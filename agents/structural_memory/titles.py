"""Titles that are whole phrases: chosen from what was said, or made of other titles."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import regex

from agents.structural_memory.grammar import capitalised, classes_of, is_english, listed, words_of
from agents.structural_memory.sentences import Sentence, key_sentences
from memory.embedding.embedders import TextEmbedder
from memory.search.terms import terms_of

TITLE_CHARS = 60
COMPARED, GIST_CHARS = 32, 500
NEARLY_AS_APT = 0.8
_PHRASE = re.compile(r"[JNP]*[NP](?:OD?[JNP]*[NP])?")
_EMPTY = regex.compile(
    r"(?i)\b(?:(?:some|any|every|no)?things?|(?:some|any|every)(?:one|body)|lots?|bunch|kinds?|sorts?|bit|"
    r"stuff|ways?|guys|thanks?|hello|hi|yeah|okay|oh|um|uh|gonna|wanna|today|other|such|same|many|more|most)\b"
)
_LABEL = regex.compile(r"^\p{Lu}[\w ]{1,20}: |\[[^\]]*\]")


def key_phrases(sentences: Sequence[Sentence], embedder: TextEmbedder) -> str:
    """The phrase that is nearest in meaning to the key sentences, and a second if that is short."""
    texts = [_LABEL.sub("", sentence.text) for sentence in sentences]
    english = is_english(words_of(" ".join(texts)))
    found = (phrase for text in texts for phrase in (_noun_phrases if english else _runs)(words_of(text)))
    terms = {phrase: terms_of(phrase) for phrase in found if 2 < len(phrase) <= TITLE_CHARS}
    if not terms:
        return ""
    counts = Counter(term for text in texts for term in terms_of(text))
    phrases = sorted(terms, key=lambda p: -sum(counts[t] for t in terms[p] if len(t) > 3))[:COMPARED]
    vectors = embedder.embed([" ".join(s.text for s in key_sentences(sentences, GIST_CHARS)), *phrases])
    aptness = vectors[1:] @ vectors[0] * [1 if " " in phrase else NEARLY_AS_APT for phrase in phrases]
    best, *others = (phrases[row] for row in np.argsort(-aptness) if aptness[row] >= _least(aptness))
    pairs = (f"{best} and {other}" for other in others if english and not terms[best] & terms[other])
    pair = next((pair for pair in pairs if len(pair) <= TITLE_CHARS), best)
    return capitalised(pair if best.count(" ") < 2 else best)


def in_a_list(titles: Sequence[str]) -> list[str]:
    return [re.sub(r"^(?:The|An?)(?= [a-z])", lambda found: found[0].lower(), title) for title in titles]


def title_of_all(titles: Sequence[str]) -> str:
    """As many of them as fit."""
    items = in_a_list(titles)
    lists = (listed([*items[:count], *["more"][: len(items) - count]]) for count in range(len(items), 0, -1))
    return capitalised(next((text for text in lists if len(text) <= TITLE_CHARS), titles[0]))


def _least(aptness: Sequence[float]) -> float:
    return min(max(aptness), NEARLY_AS_APT * max(aptness))


def _noun_phrases(words: list[str]) -> Iterator[str]:
    for found in _PHRASE.finditer(classes_of(words)):
        phrase = " ".join(words[found.start() : found.end()])
        yield from (
            one
            for one in dict.fromkeys([phrase, *re.split(" of (?:the |an? )?", phrase)])
            if not _EMPTY.search(one)
        )


def _runs(words: list[str]) -> Iterator[str]:
    """In any language, the words that only join others are short. Without spaces, a word is a clause."""
    for first in range(len(words)):
        for run in (words[first : first + count] for count in (1, 2, 3)):
            if all(word[0].isalnum() for word in run) and min(len(run[0]), len(run[-1])) > 4:
                yield " ".join(run)
