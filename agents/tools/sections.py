"""Tells apart the sections of a talk that say much the same about different subjects.

The best sentence for "how much did the bridge cost?" may give the cost of the tunnel. So each section is
also judged as a whole, and by its heading.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby, islice, takewhile

import numpy as np

from agents.footage import Footage, IndexScores
from memory.embedding.embedders import PictureEmbedder
from memory.records import Hit, Passage, Span, Vectors
from memory.search.passages import title_at

REACH_S = 20.0
UNDER_ONE_SLIDE_S = 45.0
COMPARED, HEADINGS = 48, 6
# What a section's subject and its heading count for, beside its best passage.
SUBJECT_WEIGHT, HEADING_WEIGHT = 1.0, 4.0
LEAST_CONTRAST = 0.3  # a section nearer than this to the mean of all has no subject of its own


@dataclass(frozen=True)
class Section:
    index_scores: IndexScores
    span: Span
    passage: Hit
    """The one that matches best."""
    behind: float = 0.0
    """How far it trails the likeliest section."""


def ranked_sections(found: Sequence[IndexScores]) -> list[Section]:
    """The few likeliest, best first."""
    sections = [section for one in found for section in islice(_sections(one), COMPARED)]
    if len(sections) < 2:
        return sections
    scores = np.array([section.passage.score for section in sections]) + SUBJECT_WEIGHT * _subjects(sections)
    rows = np.argsort(-scores)[:HEADINGS]
    scores = scores[rows] + HEADING_WEIGHT * _headings([sections[row] for row in rows])
    ranked = [
        replace(sections[row], behind=float(scores.max() - score))
        for row, score in zip(rows, scores, strict=True)
    ]
    return sorted(ranked, key=lambda section: section.behind)


def section_around(footage: Footage, passage: Hit) -> Span:
    """The time for which the screen keeps its title, or with no such screen, the seconds on either side."""
    moment = Span(passage.middle_s, passage.middle_s).widened(UNDER_ONE_SLIDE_S)
    screens = _outermost(footage.library.contents.texts(footage.video.id, "screen", moment))
    here = next((index for index, screen in enumerate(screens) if screen.holds(passage.middle_s)), None)
    if here is None or not (title := screens[here].title):
        return passage.widened(REACH_S).within(footage.span)
    *_, first = takewhile(lambda screen: screen.title == title, screens[here::-1])
    *_, last = takewhile(lambda screen: screen.title == title, screens[here:])
    section = Span(first.start_s, last.end_s).within(moment)
    return Span(min(section.start_s, passage.start_s), max(section.end_s, passage.end_s)).within(footage.span)


def heading_at(footage: Footage, time_s: float) -> str:
    screens = footage.library.contents.texts(footage.video.id, "screen", Span(time_s, time_s + 1e-3))
    return title_at(screens, time_s)


def _outermost(screens: Sequence[Passage]) -> list[Passage]:
    """Without the lines that came and went while an older passage with a title stayed up."""
    kept: list[Passage] = []
    for screen in screens:
        if not (kept and kept[-1].title and screen.end_s <= kept[-1].end_s):
            kept.append(screen)
    return kept


def _sections(index_scores: IndexScores) -> Iterator[Section]:
    spans: list[Span] = []
    for passage in index_scores.passages:
        if passage.source != "page" and not any(span.holds(passage.middle_s) for span in spans):
            spans.append(section_around(index_scores.footage, passage))
            yield Section(index_scores, spans[-1], passage)


def _subjects(sections: Sequence[Section]) -> Vectors:
    """The query's cosine with what sets each section apart: its mean passage, less the mean of all."""
    means = []
    for footage, ours in groupby(sections, key=lambda section: section.index_scores.footage):
        found, vectors = footage.library.contents.passages(video_id=footage.video.id)
        starts_s, ends_s = np.array([(passage.start_s, passage.end_s) for *_, passage in found]).T
        means += [vectors[(starts_s < s.span.end_s) & (ends_s > s.span.start_s)].mean(axis=0) for s in ours]
    own = np.array(means) - np.mean(means, axis=0)
    cosines: Vectors = (
        own @ sections[0].index_scores.query.meaning / np.linalg.norm(own, axis=1).clip(LEAST_CONTRAST)
    )
    return cosines


def _headings(sections: Sequence[Section]) -> Vectors:
    """The picture encoder knows what things are, so it matches a description with a name.

    A section with no heading gets the mean of the others.
    """
    index_scores, headings = (
        sections[0].index_scores,
        [heading_at(s.index_scores.footage, s.passage.middle_s) for s in sections],
    )
    if len(distinct := set(filter(None, headings))) < 2:
        return np.zeros(len(sections), np.float32)
    encoder = index_scores.footage.library.pictures
    cosines = {
        text: _encoded(encoder, text) @ _encoded(encoder, index_scores.query.text) for text in distinct
    }
    return np.array([cosines.get(heading, np.mean(list(cosines.values()))) for heading in headings])


@lru_cache(1024)
def _encoded(encoder: PictureEmbedder, text: str) -> Vectors:
    vector: Vectors = encoder.embed_texts([text])[0]
    return vector
