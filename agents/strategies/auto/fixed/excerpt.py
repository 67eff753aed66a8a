"""The speech and screen text that a small model is given to read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from agents.footage import Footage, IndexScores
from agents.notes import INTRODUCTIONS, dialogue
from agents.tools.read import texts_in
from agents.tools.sections import Section, ranked_sections
from memory.records import Hit, Passage
from memory.search.terms import terms_of

# These bound the time that a long talk or a dense screen can take.
SPEECH_CHARS, SCREEN_CHARS = 1200, 500
STEM = 4
TRIED = 2


@dataclass(frozen=True)
class Excerpt:
    footage: Footage
    best: Passage
    texts: Sequence[Passage]
    has_all_speech: bool

    @property
    def notes(self) -> list[str]:
        screen = "\n".join(text.text for text in self.texts if text.kind == "screen")
        speech = dialogue([text for text in self.texts if text.kind == "speech"])
        named = {INTRODUCTIONS["screen"]: screen, INTRODUCTIONS["speech"]: speech}
        return [f'{introduction}: "{text}"' for introduction, text in named.items() if text]

    def share_of(self, words: Sequence[str]) -> float:
        """How many of these words it holds, by their stems."""
        stems = {term[:STEM] for term in terms_of(" ".join(text.text for text in self.texts))}
        return sum({term[:STEM] for term in terms_of(word)} <= stems for word in words) / max(1, len(words))


def excerpts_of(scores: Sequence[IndexScores], speakers: Sequence[str] = ()) -> list[Excerpt]:
    """The likeliest few that differ, best first. With `speakers`, they hold nothing but their words."""
    excerpts = [_excerpt(section, len(scores), speakers) for section in ranked_sections(scores)[:TRIED]]
    return excerpts[:1] if excerpts and excerpts[0].has_all_speech else excerpts


def _excerpt(section: Section, videos: int, speakers: Sequence[str]) -> Excerpt:
    """All the speech of a scope that has little, or else the section's, with its screen text."""
    footage, best = section.index_scores.footage, _passage(section.passage)
    speech = texts_in(footage, footage.span, ["speech"], speakers)
    if not (has_all_speech := sum(len(text.text) for text in speech) <= SPEECH_CHARS):
        near = texts_in(footage, section.span, ["speech"], speakers)
        near.sort(key=lambda text: abs(text.middle_s - best.middle_s))
        speech = sorted(_fitting(near, SPEECH_CHARS), key=lambda text: text.start_s)
    screens = texts_in(footage, section.span, ["screen"], speakers)
    if sum(len(text.text) for text in screens) > SCREEN_CHARS:
        hits = (hit for hit in section.index_scores.passages if hit.overlaps(section.span))
        matching = {hit.text: _passage(hit) for hit in hits if hit.source == "screen"}
        screens = _fitting(list(matching.values()), SCREEN_CHARS)
    return Excerpt(footage, best, [*screens, *speech], has_all_speech and videos == 1)


def _passage(hit: Hit) -> Passage:
    return Passage(hit.start_s, hit.end_s, "speech" if hit.source == "speech" else "screen", hit.text)


def _fitting(texts: Sequence[Passage], room: int) -> list[Passage]:
    """The first ones. The very first is cut to fit."""
    kept: list[Passage] = []
    for text in texts:
        if len(text.text) > room and kept:
            break
        kept.append(replace(text, text=text.text[:room]))
        room -= len(text.text)
    return kept
