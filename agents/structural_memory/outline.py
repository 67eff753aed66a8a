"""A video's chapters before anything is written about them, each with what is said and written in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from agents.footage import Footage
from agents.stems import lacking
from agents.structural_memory.boundaries import Signal, divide
from agents.structural_memory.sentences import Sentence, sentences_of
from agents.structural_memory.slides import LINE_CHARS, Slide, content_of, slides_of
from memory.records import Passage, Span
from memory.search.terms import terms_of
from memory.tree import chapter_count

# What each counts for in placing chapters. Under speech, a cut is more often a new angle than a new subject.
HEADINGS, SPEECH, PICTURES, PICTURES_UNDER_SPEECH = 2.0, 2.0, 4.0, 0.5
SPEECH_GRAIN_S, PICTURES_GRAIN_S = 30.0, 8.0
SPOKEN_SHARE = 0.25
LULL_S = 20.0
LONG_SLIDE_S = 120.0
MORE_WITH_WORDS, MOST_SLIDES = 3, 100


@dataclass(frozen=True)
class Part(Span):
    sentences: tuple[Sentence, ...]
    screens: tuple[Passage, ...]
    slide: Slide | None = None
    """The one that is up for most of it."""

    @property
    def words(self) -> list[str]:
        return [*(one.text for one in self.sentences), *(screen.text for screen in self.screens)]

    @property
    def is_spoken(self) -> bool:
        return sum(sentence.length_s for sentence in self.sentences) >= SPOKEN_SHARE * self.length_s

    @property
    def is_written(self) -> bool:
        """Text that is up for less of it is a sign or a caption, not its subject."""
        return sum(screen.within(self).length_s for screen in self.screens) >= self.length_s / 2

    @property
    def is_slide(self) -> bool:
        return bool(self.slide and sum(len(line) >= LINE_CHARS for line in self.slide.lines) >= 2)

    @property
    def heading(self) -> str:
        """A line that heads nothing and is not spoken of may be a shop's sign or a watermark."""
        if not self.slide:
            return ""
        said = terms_of(" ".join(sentence.text for sentence in self.sentences))
        return self.slide.heading if self.is_slide or not lacking([self.slide.heading], said) else ""


def outline(footage: Footage) -> tuple[Part, list[Part]]:
    """The whole, and its chapters."""
    screens = tuple(content_of(footage.library.contents.texts(footage.video.id, "screen")))
    whole, slides = (
        Part(0.0, footage.video.span.end_s, tuple(_sentences(footage)), screens),
        slides_of(screens),
    )
    return whole, [_part(whole, slides, span) for span in _spans(footage, whole, slides)]


def _sentences(footage: Footage) -> list[Sentence]:
    contents, video_id = footage.library.contents, footage.video.upload_id
    found, vectors = contents.passages(video_id=video_id)
    rows = [row for row, (*_, passage) in enumerate(found) if passage.kind == "speech"]
    return sentences_of(contents.texts(video_id, "speech"), [found[row][2] for row in rows], vectors[rows])


def _spans(footage: Footage, whole: Part, slides: Sequence[Slide]) -> list[Span]:
    timeline, signals = footage.timeline, []
    if rows := footage.rows(whole, crops=False):
        weight = PICTURES_UNDER_SPEECH if whole.is_spoken else PICTURES
        signals.append(
            Signal(
                _held([timeline.stills[r] for r in rows], whole),
                timeline.vectors[rows],
                weight,
                PICTURES_GRAIN_S,
            )
        )
    if sentences := whole.sentences:
        spans = _held(sentences, whole, LULL_S if rows else np.inf)
        signals.append(
            Signal(spans, np.stack([sentence.vector for sentence in sentences]), SPEECH, SPEECH_GRAIN_S)
        )
    if slides:
        signals.append(Signal(slides, np.eye(len(slides), dtype=np.float32), HEADINGS))
    count = chapter_count(whole.length_s)
    brief = [slide for slide in slides if slide.length_s <= max(LONG_SLIDE_S, whole.length_s / count)]
    edges_s = [
        [slide.start_s for slide in slides],
        _starts(timeline.shots, outside=[*brief, *sentences]),
        _starts(sentences, outside=brief),
        _starts(timeline.segments if rows else [], outside=[*brief, *sentences]),
    ]
    worded = whole.is_spoken or sum(slide.length_s for slide in slides) >= whole.length_s / 2
    most = max(count * MORE_WITH_WORDS, min(count + len(slides), MOST_SLIDES)) if worded else count + 1
    return divide(whole, signals, edges_s, most)


def _held(spans: Sequence[Span], whole: Span, longest_s: float = np.inf) -> list[Span]:
    """Each lasts until the next, unless that is too long to wait."""
    starts_s = [span.start_s for span in spans]
    starts_s[0] = whole.start_s if starts_s[0] - whole.start_s <= longest_s else starts_s[0]
    return [
        Span(start_s, next_s if next_s - span.end_s <= longest_s else span.end_s)
        for span, (start_s, next_s) in zip(spans, pairwise([*starts_s, whole.end_s]), strict=True)
    ]


def _starts(spans: Sequence[Span], outside: Sequence[Span]) -> list[float]:
    starts_s, ends_s = np.array([[one.start_s + 0.5, one.end_s - 0.5] for one in outside]).reshape(-1, 2).T
    return [s.start_s for s in spans if not ((starts_s < s.start_s) & (s.start_s < ends_s)).any()]


def _part(whole: Part, slides: Sequence[Slide], span: Span) -> Part:
    return Part(
        span.start_s,
        span.end_s,
        tuple(sentence for sentence in whole.sentences if span.holds(sentence.middle_s)),
        tuple(
            screen for screen in whole.screens if screen.within(span).length_s > min(2, screen.length_s / 2)
        ),
        next((slide for slide in slides if slide.within(span).length_s > span.length_s / 2), None),
    )
