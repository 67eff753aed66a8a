"""Finds moments by picture, speech, on-screen text and motion, with no generative model.

Every source scores from 0 to 1, so that their hits share one ranking.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from memory.errors import ConflictError
from memory.library import Library
from memory.records import Filter, Hit, Passage, Span, Vectors
from memory.search.phrases import PhraseClassifier
from memory.search.scan import Sketched, best, longest_moves, nearest_stills, passage_cosines
from memory.search.terms import terms_of

# How many views and passages are scored exactly, besides a few more for each hit that is asked for.
VIEWS, PASSAGES, MORE_PER_HIT = 200, 60, 4
# A term in more passages than this says little. Among many passages, the whole library's are counted.
COMMON_TERM, COMMON_IN_LIBRARY, MANY_PASSAGES = 200, 1000, 10_000
UNRELATED_TEXT = 0.15  # the cosine that unrelated sentences reach
LEAST_MEANING = 0.5  # a query that is itself nearly empty is not scaled up to unit length
EVEN_MATCH_ODDS = 0.07
WEAKEST = 0.05
NEIGHBOUR_S = 1.0
NEIGHBOUR_SHARE = 0.7
MOTION_HITS = 2000


@dataclass(frozen=True)
class Query:
    text: str
    picture: Vectors
    words: Vectors
    meaning: Vectors
    """`words` less the direction of the empty text, near which misread scraps of screen text lie."""

    def cosines(self, pictures: Vectors) -> Vectors:
        return pictures @ self.picture if pictures.shape[1] == len(self.picture) else pictures[:, 0] * 0


class Search:
    def __init__(self, library: Library) -> None:
        self._library = library
        self.motion_phrases = PhraseClassifier(
            "memory.search", "motion_phrases.toml", library.words, library.folder
        )

    def query(self, *wordings: str) -> Query:
        """Pictures are matched with the mean of the wordings, and text with the last."""
        return replace(self._in_words(wordings[-1]), picture=self._pictured(wordings))

    def _pictured(self, wordings: Sequence[str]) -> Vectors:
        picture: Vectors = self._library.pictures.embed_texts(list(dict.fromkeys(wordings))).mean(axis=0)
        return picture

    def _in_words(self, text: str) -> Query:
        """A query that can be matched with passages, but not yet with pictures."""
        words = self._library.words.embed([text])[0]
        meaning = words - (words @ self._blank) * self._blank
        return Query(text, words[:0], words, meaning / max(LEAST_MEANING, float(np.linalg.norm(meaning))))

    @cached_property
    def _blank(self) -> Vectors:
        blank: Vectors = self._library.words.embed([""])[0]
        return blank

    def warm(self) -> None:
        """Load the models and the sketches."""
        self.query("warm")
        self.motion_phrases.load()
        with suppress(ConflictError):
            self._library.sketches(Filter())

    def moments(self, text: str, scope: Filter, limit: int) -> list[Hit]:
        if not (videos := self._library.sketches(scope)):
            return []
        # The picture encoder releases the GIL for its whole run, so the work in Python goes beside it.
        with ThreadPoolExecutor(1) as thread:
            picture = thread.submit(self._pictured, [text])
            hits = self.nearest_passages(query := self._in_words(text), videos, limit)
            if tag := self.motion_tag(text, query.words):
                hits += longest_moves(videos, tag, limit)
        hits = [*self.pictures(replace(query, picture=picture.result()), videos, limit), *hits]
        covered = {video.video_id for video in videos}
        return list(islice(merge(h for h in hits if h.score >= WEAKEST and h.video_id in covered), limit))

    def moving_like(self, video_id: str, time_s: float, scope: Filter, limit: int) -> list[Hit]:
        """Blocks whose motion is most like that of the block at `time_s`."""
        covered = [video_id for video_id, *_ in self._library.catalog.versions(scope)]
        blocks = self._library.contents.blocks(video_id, Span(time_s, time_s + 1e-3))
        if not (covered and blocks):
            return []
        hits = self._library.motion_database.moving_like(
            blocks[0], None if scope == Filter() else covered, limit + 1
        )
        return [hit for hit in hits if not (hit.video_id == video_id and hit.holds(time_s))][:limit]

    def picture_odds(self, cosines: Vectors) -> Vectors:
        """The encoder's log-odds of a match, shifted and softened: it learnt from pairs closer than ours."""
        match = self._library.pictures.match_probability(cosines).astype(np.float64).clip(1e-12, 1 - 1e-12)
        odds: Vectors = (np.log(match / (1 - match) / EVEN_MATCH_ODDS) / 2).astype(np.float32)
        return odds

    def picture_scores(self, cosines: Vectors) -> Vectors:
        scores: Vectors = 1 / (1 + np.exp(-self.picture_odds(cosines)))
        return scores

    def pictures(self, query: Query, videos: Sequence[Sketched], limit: int) -> list[Hit]:
        """Enough of the best stills to make `limit` hits from, in no order."""
        ids = nearest_stills(videos, query.picture, VIEWS + MORE_PER_HIT * limit)
        found, vectors = self._library.contents.scenes(ids)
        scores = self.picture_scores(query.cosines(vectors)).tolist()
        return [
            Hit(span.start_s, span.end_s, video_id, score, "picture")
            for (video_id, span), score in zip(found, scores, strict=True)
        ]

    def passages(self, query: Query, video_ids: Sequence[str]) -> list[Hit]:
        """All those of a few videos, best first, by meaning and by the rare terms shared with the query."""
        shares = self.term_shares(query.text, video_ids)
        stored = (self._library.contents.passages(video_id=video_id) for video_id in video_ids)
        hits = [hit for found, vectors in stored for hit in text_hits(query, found, vectors, shares)]
        return sorted(hits, key=lambda hit: -hit.score)

    def motion_tag(self, text: str, vector: Vectors | None = None) -> str | None:
        """The measured motion that a phrase asks for, if it asks for one."""
        odds = self.motion_phrases.probabilities(text, vector)
        return None if odds["none"] > 0.15 else next(iter(odds))

    def motion(self, tag: str, video_ids: Sequence[str]) -> list[Hit]:
        return longest_moves(self._library.sketches(Filter(tuple(video_ids))), tag, MOTION_HITS)

    def term_shares(self, text: str, video_ids: Sequence[str] | None) -> dict[int, float]:
        """For each passage, the share of the query's terms that it holds. Rare and long terms weigh more."""
        shares: dict[int, float] = defaultdict(float)
        total, common = 0.0, COMMON_IN_LIBRARY if video_ids is None else COMMON_TERM
        for term in terms_of(text):
            rows = self._library.contents.postings(term, video_ids, limit=common)
            if len(rows) == common:
                continue
            substance = min(1.0, (len(term) / 6) ** 2) if term.isalpha() and term.isascii() else 1.0
            total += (weight := substance / (1 + math.log(max(1, len(rows)))))
            for row in rows:
                shares[row] += weight
        return {row: weight / total for row, weight in shares.items()}

    def nearest_passages(self, query: Query, videos: Sequence[Sketched], limit: int) -> list[Hit]:
        """Enough of the best passages to make `limit` hits from, in no order."""
        ids, cosines = passage_cosines(videos, query.meaning)
        worded = [video.video_id for video in videos if len(video.passages.firsts)]
        shares = self.term_shares(query.text, None if len(ids) > MANY_PASSAGES else worded)
        count = PASSAGES + MORE_PER_HIT * limit
        rows = np.union1d(best(cosines, count), np.flatnonzero(np.isin(ids, np.fromiter(shares, np.int64))))
        scores = _text_scores(cosines[rows], np.array([shares.get(row, 0.0) for row in ids[rows].tolist()]))
        chosen = ids[rows[best(scores, count)]].tolist()
        return text_hits(query, *self._library.contents.passages(ids=chosen), shares)


def text_hits(
    query: Query, found: Sequence[tuple[int, str, Passage]], vectors: Vectors, shares: dict[int, float]
) -> list[Hit]:
    if not found:
        return []
    scores = _text_scores(vectors @ query.meaning, np.array([shares.get(row, 0.0) for row, *_ in found]))
    return [
        # A model's caption is weaker evidence than the picture itself.
        Hit(p.start_s, p.end_s, video_id, score / 2 if p.kind == "page" else score, p.kind, p.text)
        for (_, video_id, p), score in zip(found, scores.tolist(), strict=True)
    ]


def _text_scores(cosines: Vectors, shares: Vectors) -> Vectors:
    meanings = ((cosines - UNRELATED_TEXT) / (1 - UNRELATED_TEXT)).clip(0, 1)
    scores: Vectors = 1 - (1 - meanings) * (1 - 0.8 * shares)
    return scores


def merge(hits: Iterable[Hit]) -> Iterator[Hit]:
    """Grow each hit, best first, over neighbours that score nearly as well, and drop what it covers."""
    ordered = sorted(hits, key=lambda hit: (hit.video_id, hit.start_s))
    taken = [False] * len(ordered)
    for seed in sorted(range(len(ordered)), key=lambda index: -ordered[index].score):
        if taken[seed]:
            continue
        grown = ordered[seed]
        for order in (range(seed, len(ordered)), range(seed - 1, -1, -1)):
            for index in order:
                other = ordered[index]
                if other.video_id != grown.video_id or not other.overlaps(grown.widened(NEIGHBOUR_S)):
                    break
                if not taken[index] and other.score >= grown.score * NEIGHBOUR_SHARE:
                    start_s, end_s = min(grown.start_s, other.start_s), max(grown.end_s, other.end_s)
                    grown = replace(grown, start_s=start_s, end_s=end_s, text=grown.text or other.text)
                taken[index] = taken[index] or grown.holds(other.middle_s)
        yield grown
