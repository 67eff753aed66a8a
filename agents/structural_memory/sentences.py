"""Speech as whole sentences, and the few of them that stand best for the rest."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import regex

from memory.records import Passage, Span, Vectors
from memory.search.passages import PAUSE_S

LONGEST_CHARS = 400
"""Subtitles may have no punctuation."""
TELLING_BYTES, WORDY_BYTES = 50, 240
VARIETY = 0.3
_STOP = r"\p{STerm}[\"'\u201d\u00bb)]*"
_ABBREVIATION = r"\b(?:\p{Lu}|Dr|Mrs?|Ms|Prof|St|vs|e\.g|i\.e)\."
_END = regex.compile(rf"(?<={_STOP})(?<!{_ABBREVIATION})(?: +(?!\p{{Ll}})|(?=\p{{Han}}|\p{{Hiragana}}))")


@dataclass(frozen=True)
class Sentence(Span):
    text: str
    vector: Vectors = field(compare=False)

    @property
    def is_whole(self) -> bool:
        return bool(regex.search(rf"{_STOP}$", self.text)) and not self.text[0].islower()


def sentences_of(cues: Sequence[Passage], passages: Sequence[Passage], vectors: Vectors) -> list[Sentence]:
    """Each takes the vector of the indexed passage that it lies in."""
    starts_s = [passage.start_s for passage in passages]
    return [
        Sentence(one.start_s, one.end_s, one.text, vectors[max(0, bisect_right(starts_s, one.middle_s) - 1)])
        for one in (_joined(cues) if passages else ())
    ]


def split(text: str) -> list[str]:
    return [sentence for sentence in _END.split(" ".join(text.split())) if sentence]


def key_sentences(sentences: Sequence[Sentence], chars: int) -> list[Sentence]:
    """Near the mean of all, unlike each other, and of a length that reads well. At least one, in order."""
    vectors = np.stack([sentence.vector for sentence in sentences])
    lengths = np.array([len(sentence.text.encode()) for sentence in sentences])
    mean = lengths @ vectors
    merit = (1 + vectors @ mean / np.linalg.norm(mean)) / 2
    merit *= np.sqrt(np.minimum(1, np.minimum(lengths / TELLING_BYTES, WORDY_BYTES / lengths)))
    merit *= [1 if sentence.is_whole else 0.6 for sentence in sentences]
    merit[0] *= 1.1  # an opening tends to name the subject
    chosen = [int(merit.argmax())]
    while True:
        room = chars - sum(len(sentences[row].text) for row in chosen)
        fresh = merit - VARIETY * (vectors @ vectors[chosen].T).max(axis=1)
        said = {sentences[row].text for row in chosen}
        fitting = [
            row
            for row, sentence in enumerate(sentences)
            if len(sentence.text) <= room and sentence.text not in said and merit[row] >= 0.75 * merit.max()
        ]
        if not fitting:
            return [sentences[row] for row in sorted(chosen)]
        chosen.append(max(fitting, key=lambda row: fresh[row]))


def quoted(sentences: Sequence[Sentence]) -> str:
    """Each in its own marks, since they need not follow each other or have one speaker."""
    texts = (
        s.text if regex.search(rf"{_STOP}$", s.text) else s.text.rstrip(",;:") + "\u2026" for s in sentences
    )
    return " ".join(f"\u201c{text}\u201d" for text in texts)


def _joined(cues: Sequence[Passage]) -> Iterator[Passage]:
    pieces = [piece for cue in cues for piece in _pieces(cue)]
    for piece, after in zip(pieces, range(1, len(pieces) + 1), strict=True):
        if after == len(pieces) or _parts(piece, pieces[after]):
            yield piece
        else:
            following = pieces[after]
            end_s = max(piece.end_s, following.end_s)
            pieces[after] = replace(piece, end_s=end_s, text=f"{piece.text} {following.text}")


def _parts(piece: Passage, following: Passage) -> bool:
    ends = _END.match(f"{piece.text} {following.text}", len(piece.text))
    too_long = len(piece.text) + len(following.text) > LONGEST_CHARS
    return bool(ends) or too_long or following.start_s - piece.end_s > PAUSE_S


def _pieces(cue: Passage) -> Iterator[Passage]:
    """A cue's sentences, which share its time by their lengths."""
    texts, start_s = split(cue.text), cue.start_s
    for text in texts:
        end_s = start_s + cue.length_s * len(text) / sum(map(len, texts))
        yield replace(cue, start_s=start_s, end_s=end_s, text=text)
        start_s = end_s
