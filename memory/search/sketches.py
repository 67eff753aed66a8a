"""Sketches: compact copies of a video's vectors and motion tags, small enough for a search to scan them all.

A sketch covers the rows of one kind that one write stored, and is drawn in that write's transaction.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, Literal, get_args

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from memory.catalog import tables
from memory.records import Span, TextKind, Vectors
from memory.search.vectors import quantise, unpack
from motion.descriptor import TAGS, tags
from motion.records import Block

Kind = Literal["picture", "motion"] | TextKind
KINDS: tuple[Kind, ...] = ("picture", "motion", *get_args(TextKind))
Drawing = tuple[NDArray[np.void], NDArray[np.int8]]

SAME_VIEW = 0.9
LONGEST_RUN_S = 30.0
# One for each row of 8-bit codes. It stands for the catalog's rows from `first` to `last`, by their ids,
# and `spread` is how far the furthest of their vectors lies from it.
ENTRY = np.dtype([("first", "<i8"), ("last", "<i8"), ("scale", "<f4"), ("spread", "<f4")])
# One for each block. `tags` has a bit for each of `TAGS`.
MOVE = np.dtype([("start_s", "<f8"), ("end_s", "<f8"), ("tags", "<u4")])
_NO_CODES = np.zeros(0, np.int8)


def redraw(connection: sa.Connection, video_id: str, kind: Kind, span: Span) -> None:
    """Sketch the rows that start in `span`, together with those that shared a sketch with them."""
    sketch = tables.sketches.c
    touched = (sketch.start_s < span.end_s, sketch.end_s > span.start_s)
    erase = tables.sketches.delete().filter_by(video_id=video_id, kind=kind).where(*touched)
    spans = [span, *connection.execute(erase.returning(sketch.start_s, sketch.end_s))]
    table = {"picture": tables.stills, "motion": tables.blocks}.get(kind, tables.passages)
    query = table.select().filter_by(video_id=video_id).order_by(table.c.start_s, table.c.id)
    query = query.where(table.c.start_s >= min(one.start_s for one in spans))
    query = query.where(table.c.start_s < max(one.end_s for one in spans))
    if rows := connection.execute(query.filter_by(kind=kind) if table is tables.passages else query).all():
        entries, codes = {"picture": _views, "motion": _moves}.get(kind, _passages)(rows)
        place = {"start_s": rows[0].start_s, "end_s": math.nextafter(rows[-1].start_s, math.inf)}
        drawn = {"entries": entries.tobytes(), "codes": codes.tobytes()}
        connection.execute(tables.sketches.insert(), {"video_id": video_id, "kind": kind, **place, **drawn})
    videos = tables.videos
    connection.execute(videos.update().filter_by(id=video_id).values(sketched=videos.c.sketched + 1))


def alike_runs(vectors: Vectors, starts_s: Sequence[float] | NDArray[Any], least: float) -> Iterator[slice]:
    """Consecutive unit vectors whose cosine with the first of them is at least `least`."""
    first = 0
    for row in range(1, len(vectors) + 1):
        if (
            row == len(vectors)
            or starts_s[row] - starts_s[first] >= LONGEST_RUN_S
            or vectors[row] @ vectors[first] < least
        ):
            yield slice(first, row)
            first = row


def _views(stills: Sequence[Any]) -> Drawing:
    """A view is a run of stills that look alike. Crops are grouped apart from whole frames."""
    places, means = [], []
    for stored in _stored_together(stills):
        for crops in (False, True):
            ours = [still for still in stored if bool(still.box) == crops]
            changed = [row for row, still in enumerate(ours) if still.vector]
            vectors, ends = unpack([ours[row].vector for row in changed]), [*changed, len(ours)]
            for run in alike_runs(vectors, [ours[row].start_s for row in changed], SAME_VIEW):
                means.append(mean := vectors[run].mean(axis=0))
                spread = np.linalg.norm(vectors[run] - mean, axis=1).max()
                places.append((ours[ends[run.start]].id, ours[ends[run.stop] - 1].id, spread))
    return _entries(places, np.array(means))


def _stored_together(stills: Sequence[Any]) -> Iterator[Sequence[Any]]:
    """Cut before a still with a vector wherever ids jump, or a view's ids would take in other videos."""
    first = 0
    for row in range(1, len(stills)):
        if stills[row].id != stills[row - 1].id + 1 and stills[row].vector and not stills[row].box:
            yield stills[first:row]
            first = row
    yield stills[first:]


def _passages(passages: Sequence[Any]) -> Drawing:
    return _entries([(row.id, row.id, 0.0) for row in passages], unpack([row.vector for row in passages]))


def _moves(rows: Sequence[Any]) -> Drawing:
    bits = [sum(1 << TAGS.index(tag) for tag in tags(Block.from_bytes(row.data))) for row in rows]
    return np.array([(r.start_s, r.end_s, b) for r, b in zip(rows, bits, strict=True)], MOVE), _NO_CODES


def _entries(places: Sequence[tuple[int, int, float]], vectors: Vectors) -> Drawing:
    if not places:
        return np.zeros(0, ENTRY), _NO_CODES
    codes, scales = quantise(vectors)
    entries = [(first, last, s, spread) for (first, last, spread), s in zip(places, scales, strict=True)]
    return np.array(entries, ENTRY), codes
