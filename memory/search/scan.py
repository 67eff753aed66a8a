"""Holds the sketches in memory, and scans all those in a search's scope for the rows worth scoring exactly.

A scan costs the same with any filter. It also misses nothing for lying far from the query, as a graph index
does when words are matched with pictures.
"""

import math
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numkong
import numpy as np
from numpy.typing import NDArray

from memory.catalog.contents import Contents
from memory.records import Hit, Vectors
from memory.search.sketches import ENTRY, MOVE
from memory.search.vectors import quantise
from motion.descriptor import TAGS
from motion.pool import usable_cores

# A view's best still beats its mean by about this share of its spread, at most.
SPREAD_GAIN = 0.04
SAME_MOVE_S = 1.0
THREADS = min(usable_cores(), 4)  # more would only wait for memory
_POOL = ThreadPoolExecutor(THREADS, "scan")


@dataclass(frozen=True)
class Codes:
    """The entries of one video's sketches of a kind, a column at a time."""

    codes: NDArray[np.int8]
    scales: Vectors
    gains: Vectors
    firsts: NDArray[np.int64]
    lasts: NDArray[np.int64]

    @classmethod
    def join(cls, sketches: Sequence[Any]) -> "Codes":
        entries = np.frombuffer(b"".join(sketch.entries for sketch in sketches), ENTRY)
        codes = np.frombuffer(b"".join(sketch.codes for sketch in sketches), np.int8)
        scales, spreads, firsts, lasts = (entries[n].copy() for n in ("scale", "spread", "first", "last"))
        return cls(codes.reshape(len(entries) or 1, -1), scales, spreads * SPREAD_GAIN, firsts, lasts)


@dataclass(frozen=True)
class Sketched:
    """All that a scan needs of one video."""

    video_id: str
    version: int | None
    views: Codes
    passages: Codes
    moves: dict[str, NDArray[np.float64]]
    """For each motion tag, the starts and the ends of its unbroken runs."""


class Scanner:
    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self._videos: dict[str, Sketched] = {}
        self._loading = threading.Lock()

    def load(self, versions: Mapping[str, int | None]) -> list[Sketched]:
        """The sketches of these videos. Only those that have changed are read from the catalog."""
        return [self._current(video_id, version) for video_id, version in versions.items()]

    def forget(self, video_id: str) -> None:
        self._videos.pop(video_id, None)

    def _current(self, video_id: str, version: int | None) -> Sketched:
        if (known := self._videos.get(video_id)) and known.version == version:
            return known
        with self._loading:  # searches that arrive together read a video once
            if not ((known := self._videos.get(video_id)) and known.version == version):
                sketches = self._contents.sketches(video_id)
                self._videos[video_id] = known = Sketched(
                    video_id,
                    version,
                    Codes.join([sketch for sketch in sketches if sketch.kind == "picture"]),
                    Codes.join([sketch for sketch in sketches if sketch.kind not in ("picture", "motion")]),
                    _runs(np.frombuffer(b"".join(s.entries for s in sketches if s.kind == "motion"), MOVE)),
                )
            return known


def nearest_stills(videos: Sequence[Sketched], query: Vectors, view_count: int) -> set[int]:
    """The ids of the stills in the views that may match best."""
    views = [video.views for video in videos if len(video.views.scales)]
    if not views:
        return set()
    hopes = _cosines(views, query) + np.concatenate([part.gains for part in views])
    chosen = _located([len(part.scales) for part in views], best(hopes, view_count))
    return {i for part, row in chosen for i in range(views[part].firsts[row], views[part].lasts[row] + 1)}


def passage_cosines(videos: Sequence[Sketched], query: Vectors) -> tuple[NDArray[np.int64], Vectors]:
    """The id of every passage, and its cosine to within about a thousandth."""
    parts = [video.passages for video in videos if len(video.passages.scales)]
    if not parts:
        return np.zeros(0, np.int64), np.zeros(0, np.float32)
    return np.concatenate([part.firsts for part in parts]), _cosines(parts, query)


def longest_moves(videos: Sequence[Sketched], tag: str, count: int) -> list[Hit]:
    """The runs of blocks that carry a motion tag, longest first: a longer run is the surer example."""
    runs = [video.moves[tag] for video in videos]
    starts_s, ends_s = np.concatenate([np.zeros((2, 0)), *runs], axis=1)
    hits = []
    for part, row in _located([ours.shape[1] for ours in runs], best(ends_s - starts_s, count)):
        start_s, end_s = runs[part][:, row].tolist()
        score = 1 - 0.1 / (1 + end_s - start_s)
        hits.append(Hit(start_s, end_s, videos[part].video_id, score, "motion", tag.replace("_", " ")))
    return hits


def best(scores: NDArray[Any], count: int) -> NDArray[np.intp]:
    """The places of the highest scores, highest first."""
    places = np.arange(len(scores)) if len(scores) <= count else np.argpartition(scores, -count)[-count:]
    return places[np.lexsort((places, -scores[places]))]


def _cosines(parts: Sequence[Codes], query: Vectors) -> Vectors:
    codes, scale = quantise(query[None])

    def scan(share: Sequence[Codes]) -> NDArray[Any]:
        return np.concatenate([np.asarray(numkong.cdist(codes, one.codes, metric="dot"))[0] for one in share])

    size = math.ceil(len(parts) / THREADS)
    dots = list(_POOL.map(scan, [parts[first : first + size] for first in range(0, len(parts), size)]))
    scales = np.concatenate([part.scales for part in parts]) * scale
    cosines: Vectors = np.concatenate(dots, dtype=np.float32) * scales
    return cosines


def _located(lengths: Sequence[int], places: NDArray[np.intp]) -> list[tuple[int, int]]:
    """Places in several arrays joined end to end, as the array and the row in it."""
    firsts = np.cumsum([0, *lengths])
    parts = np.searchsorted(firsts, places, side="right") - 1
    return list(zip(parts.tolist(), (places - firsts[parts]).tolist(), strict=True))


def _runs(blocks: NDArray[np.void]) -> dict[str, NDArray[np.float64]]:
    runs = {}
    for bit, tag in enumerate(TAGS):
        tagged = blocks[blocks["tags"] & (1 << bit) > 0]
        starts_s, ends_s = tagged["start_s"], tagged["end_s"]
        breaks = starts_s[1:] - ends_s[:-1] >= SAME_MOVE_S
        edges = [starts_s[:1], starts_s[1:][breaks], ends_s[:-1][breaks], ends_s[-1:]]
        runs[tag] = np.concatenate(edges).reshape(2, -1)
    return runs
