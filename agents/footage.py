"""The part of one video that a question covers, and what the index says about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from memory.library import Library
from memory.records import Hit, Span, Still, Vectors, Video
from memory.search.engine import Query, Search
from memory.timeline import Timeline
from memory.tree import Node
from motion.records import Block

DISTINCT = 0.97  # stills more alike than this tell a model nothing new


def joint_probability(reflection: float, score: float, *, floor: float = 0.2) -> float:
    """A small model's reflection joined with the index's opinion, by the product of their odds.

    The floor is for whole frames: a plain subject, such as "a man", scores low on any of them.
    """
    score = min(max(score, floor), 0.95)
    return reflection * score / (reflection * score + (1 - reflection) * (1 - score))


@dataclass(frozen=True)
class Footage:
    library: Library
    video: Video
    span: Span
    pending: tuple[str, ...] = ()
    """What its ingest has yet to index, in words."""

    @cached_property
    def timeline(self) -> Timeline:
        return self.library.timeline(self.video)

    @property
    def pictured(self) -> Span:
        """The part for which its camera runs. It has no length if the camera stopped earlier."""
        end_s = self.video.info.picture_end_s if self.video.info.has_video else 0.0
        return self.span if end_s is None else self.span.within(Span(0.0, end_s))

    @property
    def is_damaged(self) -> bool:
        return any(Span(*lost).overlaps(self.span) for lost in self.video.damaged_s)

    @property
    def is_one_view(self) -> bool:
        """Whether the camera neither cuts nor moves much."""
        blocks = self.timeline.blocks_in(self.span)
        still = sum(bool(block.camera and "static" in block.camera.labels) for block in blocks)
        return still >= 0.7 * len(blocks) and self.shot_count <= 2

    @property
    def shot_count(self) -> int:
        return sum(map(self.span.overlaps, self.timeline.shots))

    def rows(self, span: Span, *, crops: bool | None = None) -> list[int]:
        """The stills taken inside both `span` and the question's range: crops, whole frames, or both."""
        span, timeline = span.within(self.pictured), self.timeline
        inside = [row for row in timeline.stills_in(span) if span.holds(timeline.stills[row].time_s)]
        return [row for row in inside if crops in (None, timeline.is_crop[row])]

    def fetch_gop(self, span: Span) -> list[Block]:
        """A span's blocks from the motion database. While it is being rebuilt, the catalog's stand in."""
        known = self.timeline.blocks_in(span)
        fetched = {
            block.start_s: block for block in self.library.motion_database.fetch_gop(self.video.id, known)
        }
        return [fetched.get(block.start_s, block) for block in known]

    def children(self, node: Node) -> list[Node]:
        return [child for child in node.children if child.overlaps(self.span)]


@dataclass(frozen=True)
class IndexScores:
    """The index's scores for one query in one video."""

    footage: Footage
    query: Query
    cosines: Vectors
    pictures: Vectors
    """Like `cosines`, one for each of the timeline's stills, but from 0 to 1."""
    passages: Sequence[Hit]
    """Best first."""

    @classmethod
    def find(cls, search: Search, query: Query, footage: Footage, *, crops: bool = True) -> "IndexScores":
        cosines = query.cosines(footage.timeline.vectors)
        scores = search.picture_scores(cosines)
        if not crops:
            scores = np.where(footage.timeline.is_crop, np.float32(0), scores)
        passages = [hit for hit in search.passages(query, [footage.video.id]) if hit.overlaps(footage.span)]
        return cls(footage, query, cosines, scores, passages)

    @cached_property
    def background(self) -> float:
        """The cosine of the video's pictures that do not match."""
        return float(np.quantile(self.cosines, 0.25))

    def cosine(self, still: Still) -> float:
        timeline = self.footage.timeline
        return next(
            float(self.cosines[row]) for row in timeline.stills_in(still) if timeline.stills[row] == still
        )

    def score(self, span: Span) -> float:
        passage = self.passage(span)
        return max(self.picture_score(span), passage.score if passage else 0.0)

    def picture_score(self, span: Span) -> float:
        return float(self.pictures[self.footage.rows(span)].max(initial=0.0))

    def passage(self, span: Span) -> Hit | None:
        """The best whose middle lies in a span."""
        return next(
            (hit for hit in self.passages if span.holds(hit.within(self.footage.span).middle_s)), None
        )

    def page_score(self, span: Span) -> float:
        return max((hit.score for hit in self._pages if span.holds(hit.middle_s)), default=0.0)

    @cached_property
    def _pages(self) -> list[Hit]:
        return [hit for hit in self.passages if hit.source == "page"]

    def stills(self, span: Span, count: int) -> list[Still]:
        """The best-matching stills that differ from each other, best first."""
        timeline = self.footage.timeline
        chosen: list[int] = []
        for row in sorted(self.footage.rows(span), key=lambda row: -self.pictures[row]):
            if len(chosen) < count and (timeline.vectors[chosen] @ timeline.vectors[row] < DISTINCT).all():
                chosen.append(row)
        return [timeline.stills[row] for row in chosen]
