"""Finds what a recording says twice: in a mix, a neighbour's microphone, a dub or its subtitles."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import groupby

from agents.speech.windows import Word, text_of
from motion.subtitles.cues import Cue

_SLACK_S = 1.0  # between two timings of the same words
_SHORTEST_MATCH = 5  # bytes; any two sentences share shorter runs
_SAME_SHARE = 0.5
_FEWEST_WORDS = 3
_DUBBED_SHARE = 0.6


@dataclass(frozen=True)
class Sentence:
    cue: Cue
    words: Sequence[Word]
    loudness: float

    @property
    def language(self) -> str | None:
        return self.words[0].language


def is_dub(track: Sequence[Sentence], original: Sequence[Sentence]) -> bool:
    """Whether a track mostly speaks while the original does, and in another language."""
    dubbed_s = sum(
        max(0.0, min(one.cue.end_s, other.cue.end_s) - max(one.cue.start_s, other.cue.start_s))
        for one in track
        for other in original
        if one.language and other.language and one.language != other.language
    )
    return dubbed_s > _DUBBED_SHARE * sum(one.cue.end_s - one.cue.start_s for one in track)


def once_each(tracks: Sequence[Sequence[Sentence]], subtitles: Sequence[Cue]) -> list[Cue]:
    """Each sentence from the track on which it is loudest, unless the subtitles have it."""
    kept: list[tuple[int, Cue]] = []
    heard = [(number, sentence) for number, track in enumerate(tracks) for sentence in track]
    for number, sentence in sorted(heard, key=lambda pair: -pair[1].loudness):
        others = [*subtitles, *(cue for track, cue in kept if track != number)]
        parts = list(_beside(sentence.words, others)) if repeats([sentence.cue], others) else [sentence.cue]
        kept += [(number, replace(part, track=number)) for part in parts]
    return sorted((cue for _, cue in kept), key=lambda cue: cue.start_s)


def repeats(cues: Sequence[Cue], others: Sequence[Cue]) -> bool:
    """Whether the others have at least half of these cues' text, at about the same times."""
    found = total = 0
    for cue in cues:
        text, matched = _letters(cue), set[int]()
        for other in others:
            if other.start_s - _SLACK_S < cue.end_s and cue.start_s < other.end_s + _SLACK_S:
                runs = SequenceMatcher(None, text, _letters(other), autojunk=False).get_matching_blocks()
                for start, _, size in runs:
                    if size >= min(_SHORTEST_MATCH, len(text)):
                        matched.update(range(start, start + size))
        found, total = found + len(matched), total + len(text)
    return found > 0 and found >= _SAME_SHARE * total


def _beside(words: Sequence[Word], others: Sequence[Cue]) -> Iterator[Cue]:
    """What a repeated sentence adds at other times, as when a reply runs on from the neighbour's words."""

    def is_taken(word: Word) -> bool:
        return any(other.start_s <= (word.start_s + word.end_s) / 2 < other.end_s for other in others)

    for taken, group in groupby(words, is_taken):
        run = list(group)
        part = Cue(run[0].start_s, run[-1].end_s, text_of(run))
        if not taken and len(run) >= _FEWEST_WORDS and not repeats([part], others):
            yield part


def _letters(cue: Cue) -> bytes:
    """In UTF-8, a run of one length says about as much in Chinese as in English."""
    return "".join(filter(str.isalnum, cue.text.casefold())).encode()
