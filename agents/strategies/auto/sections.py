"""Tells apart the sections of a talk that say much the same about different subjects.

The best sentence for "how much did the bridge cost?" may give the cost of the tunnel. So each section is
also judged as a whole, and by its heading.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby, islice

import numpy as np

from agents.footage import IndexScores
from agents.strategies.auto.reading import heading_at, section_around
from memory.embedding.embedders import PictureEmbedder
from memory.records import Hit, Span, Vectors

COMPARED, HEADINGS = 48, 6
# What a section's subject and its heading count for, beside its best passage.
SUBJECT_WEIGHT, HEADING_WEIGHT = 1.0, 4.0
LEAST_CONTRAST = 0.3  # a section nearer than this to the mean of all has no subject of its own


@dataclass(frozen=True)
class Section:
    leads: IndexScores
    span: Span
    passage: Hit
    """The one that matches best."""
    behind: float = 0.0
    """How far it trails the likeliest section."""


def ranked_sections(leads: Sequence[IndexScores]) -> list[Section]:
    """The few likeliest, best first."""
    sections = [section for lead in leads for section in islice(_sections(lead), COMPARED)]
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


def _sections(leads: IndexScores) -> Iterator[Section]:
    spans: list[Span] = []
    for passage in leads.passages:
        if passage.source != "page" and not any(span.holds(passage.middle_s) for span in spans):
            spans.append(section_around(leads.footage, passage))
            yield Section(leads, spans[-1], passage)


def _subjects(sections: Sequence[Section]) -> Vectors:
    """The query's cosine with what sets each section apart: its mean passage, less the mean of all."""
    means = []
    for footage, ours in groupby(sections, key=lambda section: section.leads.footage):
        found, vectors = footage.library.contents.passages(video_id=footage.video.id)
        starts_s, ends_s = np.array([(passage.start_s, passage.end_s) for *_, passage in found]).T
        means += [vectors[(starts_s < s.span.end_s) & (ends_s > s.span.start_s)].mean(axis=0) for s in ours]
    own = np.array(means) - np.mean(means, axis=0)
    cosines: Vectors = (
        own @ sections[0].leads.query.meaning / np.linalg.norm(own, axis=1).clip(LEAST_CONTRAST)
    )
    return cosines


def _headings(sections: Sequence[Section]) -> Vectors:
    """The picture encoder knows what things are, so it matches a description with a name.

    A section with no heading gets the mean of the others.
    """
    leads, headings = sections[0].leads, [heading_at(s.leads.footage, s.passage.middle_s) for s in sections]
    if len(distinct := set(filter(None, headings))) < 2:
        return np.zeros(len(sections), np.float32)
    encoder = leads.footage.library.pictures
    cosines = {text: _encoded(encoder, text) @ _encoded(encoder, leads.query.text) for text in distinct}
    return np.array([cosines.get(heading, np.mean(list(cosines.values()))) for heading in headings])


@lru_cache(1024)
def _encoded(encoder: PictureEmbedder, text: str) -> Vectors:
    vector: Vectors = encoder.embed_texts([text])[0]
    return vector
