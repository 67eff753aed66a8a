"""What the catalog holds about the inside of each video: blocks, stills, text, pages and summaries.

Every write replaces a range of time, so a step that runs twice leaves the same rows.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, fields, replace
from typing import Any, TypeVar

import sqlalchemy as sa

from memory.catalog import tables
from memory.records import Page, Passage, Span, Speaker, Still, Summary, TextKind, Vectors, Voice
from memory.search.sketches import KINDS, Kind, redraw
from memory.search.terms import terms_of
from memory.search.vectors import pack, unpack
from motion.records import Block

Record = TypeVar("Record", Page, Passage, Summary)
ALWAYS = Span(-1.0, 1e12)
IDS_AT_ONCE = 10_000  # databases limit the parameters of a statement


class Contents:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine

    def put_blocks(self, video_id: str, span: Span, blocks: Sequence[Block]) -> None:
        rows = [{"start_s": b.start_s, "end_s": b.end_s, "data": b.to_bytes()} for b in blocks]
        self._replace(tables.blocks, video_id, span, rows, sketch="motion")

    def blocks(self, video_id: str, span: Span = ALWAYS) -> list[Block]:
        return [Block.from_bytes(row.data) for row in self._read(tables.blocks, video_id, span)]

    def put_stills(self, video_id: str, span: Span, stills: Iterable[tuple[Still, Vectors | None]]) -> None:
        rows = [vars(still) | {"vector": None if v is None else pack(v)} for still, v in stills]
        self._replace(tables.stills, video_id, span, rows, sketch="picture")

    def stills(self, video_id: str, span: Span = ALWAYS) -> list[tuple[Still, Vectors | None]]:
        return [
            (
                Still(row.start_s, row.end_s, row.time_s, row.box and tuple(row.box)),
                row.vector and unpack([row.vector])[0],
            )
            for row in self._read(tables.stills, video_id, span)
        ]

    def scenes(self, ids: Collection[int]) -> tuple[list[tuple[str, Span]], Vectors]:
        """Stills by id, each with its video and lasting until the picture changes, and then their vectors."""
        still = tables.stills.c
        columns = (still.video_id, still.start_s, still.end_s, sa.cast(still.box, sa.Text), still.vector)
        found: list[tuple[str, Span]] = []
        blobs, frame = [], None
        for video_id, start_s, end_s, box, vector in self._by_id(sa.select(*columns), still.id, ids):
            if vector:
                frame = frame if box not in (None, "null") else len(found)
                found.append((video_id, Span(start_s, end_s)))
                blobs.append(vector)
            elif frame is not None and found[frame][0] == video_id and found[frame][1].end_s == start_s:
                found[frame] = (video_id, Span(found[frame][1].start_s, end_s))
        return found, unpack(blobs)

    def put_texts(self, video_id: str, span: Span, kind: TextKind, texts: Sequence[Passage]) -> None:
        self._replace(tables.texts, video_id, span, [asdict(text) for text in texts], kind=kind)

    def texts(self, video_id: str, kind: TextKind, span: Span = ALWAYS) -> list[Passage]:
        """Speakers have the names that users gave them."""
        texts = [_record(Passage, row) for row in self._read(tables.texts, video_id, span, kind=kind)]
        names = self._names(video_id) if any(text.speaker for text in texts) else {}
        return [_renamed(text, names[text.speaker]) if text.speaker in names else text for text in texts]

    def speakers(self, video_id: str, span: Span = ALWAYS) -> list[Speaker]:
        """In the order in which they first speak."""
        said: dict[str, list[Span]] = {}
        for text in self.texts(video_id, "speech", span):
            if text.speaker:
                said.setdefault(text.speaker, []).append(text.within(span))
        return [
            Speaker(name, round(sum(part.length_s for part in parts), 3), len(parts), parts[0].start_s)
            for name, parts in said.items()
        ]

    def rename_speaker(self, video_id: str, old: str, new: str) -> bool:
        """False if nobody has the old name. Speakers with one name are one speaker."""
        texts, names = tables.texts, tables.speaker_names
        with self._engine.begin() as connection:
            # A write comes first, so that two renames take turns.
            videos = tables.videos
            connection.execute(videos.update().filter_by(id=video_id).values(revision=videos.c.revision + 1))
            same = (names.c.video_id == texts.c.video_id) & (names.c.speaker == texts.c.speaker)
            query = sa.select(texts.c.speaker).outerjoin(names, same).where(texts.c.video_id == video_id)
            named = query.where(sa.func.coalesce(names.c.name, texts.c.speaker) == old)
            labels = connection.scalars(named.distinct()).all()
            for label in labels:
                connection.execute(names.delete().filter_by(video_id=video_id, speaker=label))
                connection.execute(names.insert().values(video_id=video_id, speaker=label, name=new))
        return bool(labels)

    def forget_voices(self, video_id: str) -> None:
        """With the names that they were given, since in subtitles "Speaker 1" may be someone else."""
        voices, names = tables.voices, tables.speaker_names
        labels = sa.select(voices.c.speaker).filter_by(video_id=video_id)
        with self._engine.begin() as connection:
            connection.execute(names.delete().filter_by(video_id=video_id).where(names.c.speaker.in_(labels)))
            connection.execute(voices.delete().filter_by(video_id=video_id))

    def put_voices(self, video_id: str, span: Span, voices: Sequence[Voice]) -> None:
        rows = [vars(v) | vars(span) | {"tracks": sorted(v.tracks), "vector": pack(v.vector)} for v in voices]
        self._replace(tables.voices, video_id, span, rows)

    def voices(self, video_id: str, *, before_s: float) -> list[Voice]:
        return [
            Voice(row.speaker, frozenset(row.tracks), row.seconds, unpack([row.vector])[0])
            for row in self._read(tables.voices, video_id, Span(ALWAYS.start_s, before_s))
        ]

    def put_passages(
        self, video_id: str, span: Span, kind: TextKind, passages: Sequence[Passage], vectors: Vectors
    ) -> None:
        """Store passages with their vectors and terms."""
        insert, postings = tables.passages.insert().returning(tables.passages.c.id), []
        with self._engine.begin() as connection:
            _clear(connection, tables.passages, video_id, span, kind=kind)
            for passage, vector in zip(passages, vectors, strict=True):
                row = vars(passage) | {"video_id": video_id, "vector": pack(vector)}
                del row["speaker"]
                passage_id = connection.execute(insert, row).scalar_one()
                postings += [{"term": term, "passage_id": passage_id} for term in terms_of(passage.text)]
            if postings:
                connection.execute(tables.terms.insert(), postings)
            redraw(connection, video_id, kind, span)

    def passages(
        self, *, video_id: str = "", ids: Collection[int] = ()
    ) -> tuple[list[tuple[int, str, Passage]], Vectors]:
        """Passages by video or by id: each with its id and its video's, and then their vectors."""
        table = tables.passages
        rows = (
            self._read(table, video_id, ALWAYS) if video_id else self._by_id(table.select(), table.c.id, ids)
        )
        found = [(r.id, r.video_id, _passage(r)) for r in rows]
        return found, unpack([row.vector for row in rows])

    def set_passage_vectors(self, ids: Sequence[int], vectors: Vectors) -> None:
        """Follow this with `sketch`."""
        with self._engine.begin() as connection:
            for row, vector in zip(ids, vectors, strict=True):
                connection.execute(tables.passages.update().filter_by(id=row).values(vector=pack(vector)))

    def sketch(self, video_id: str) -> None:
        """Draw all of a video's sketches anew."""
        videos = tables.videos
        with self._engine.begin() as connection:
            version = sa.func.coalesce(videos.c.sketched, 0)
            connection.execute(videos.update().filter_by(id=video_id).values(sketched=version))
            for kind in KINDS:
                redraw(connection, video_id, kind, ALWAYS)

    def sketches(self, video_id: str) -> Sequence[Any]:
        return self._read(tables.sketches, video_id, ALWAYS)

    def passages_by_id(self, video_id: str) -> dict[int, Passage]:
        """Unlike `passages`, this works while their vectors differ in length."""
        return {row.id: _passage(row) for row in self._read(tables.passages, video_id, ALWAYS)}

    def caption_vectors(self, video_id: str) -> dict[float, Vectors]:
        """By the start of each page."""
        rows = self._read(tables.passages, video_id, ALWAYS, kind="page")
        return {row.start_s: unpack([row.vector])[0] for row in rows}

    def postings(self, term: str, video_ids: Sequence[str] | None, *, limit: int) -> list[int]:
        """The ids of passages that hold a term."""
        terms, passages = tables.terms, tables.passages
        query = sa.select(terms.c.passage_id).where(terms.c.term == term).limit(limit)
        if video_ids is not None:
            ours = sa.select(passages.c.id).where(passages.c.video_id.in_(video_ids))
            query = query.where(terms.c.passage_id.in_(ours))
        with self._engine.connect() as connection:
            return list(connection.scalars(query))

    def put_page(self, video_id: str, page: Page) -> None:
        self._replace(tables.pages, video_id, page, [asdict(page)])

    def pages(self, video_id: str, span: Span = ALWAYS) -> list[Page]:
        return [_record(Page, row) for row in self._read(tables.pages, video_id, span)]

    def put_summary(self, video_id: str, summary: Summary) -> None:
        self._replace(tables.summaries, video_id, summary, [asdict(summary)], level=summary.level)

    def summaries(self, video_id: str) -> list[Summary]:
        return [_record(Summary, row) for row in self._read(tables.summaries, video_id, ALWAYS)]

    def _names(self, video_id: str) -> dict[str | None, str]:
        with self._engine.connect() as connection:
            rows = connection.execute(tables.speaker_names.select().filter_by(video_id=video_id))
            return {row.speaker: row.name for row in rows}

    def _replace(
        self,
        table: sa.Table,
        video_id: str,
        span: Span,
        rows: Sequence[dict[str, Any]],
        sketch: Kind | None = None,
        **equal: Any,
    ) -> None:
        with self._engine.begin() as connection:
            _clear(connection, table, video_id, span, **equal)
            if rows:
                connection.execute(table.insert(), [row | {"video_id": video_id} for row in rows])
            if sketch:
                redraw(connection, video_id, sketch, span)

    def _by_id(self, query: Any, key: sa.Column[int], ids: Collection[int]) -> list[Any]:
        ordered = sorted(ids)
        batches = (ordered[first : first + IDS_AT_ONCE] for first in range(0, len(ordered), IDS_AT_ONCE))
        with self._engine.connect() as connection:
            queries = (query.where(key.in_(batch)).order_by(key) for batch in batches)
            return [row for query in queries for row in connection.execute(query).all()]

    def _read(self, table: sa.Table, video_id: str, span: Span, **equal: str) -> Sequence[Any]:
        query = table.select().filter_by(video_id=video_id, **equal).order_by(table.c.start_s, table.c.id)
        with self._engine.connect() as connection:
            return connection.execute(
                query.where(table.c.start_s < span.end_s, table.c.end_s > span.start_s)
            ).all()


def _clear(connection: sa.Connection, table: sa.Table, video_id: str, span: Span, **equal: str) -> None:
    if connection.dialect.name == "postgresql":  # or two writers of one range would both keep their rows
        ours = sa.select(tables.videos.c.id).filter_by(id=video_id)
        connection.execute(ours.with_for_update(key_share=True))
    starts_inside = (table.c.start_s >= span.start_s) & (table.c.start_s < span.end_s)
    connection.execute(table.delete().filter_by(video_id=video_id, **equal).where(starts_inside))


def _passage(row: Any) -> Passage:
    return Passage(row.start_s, row.end_s, row.kind, row.text)


def _renamed(said: Passage, name: str) -> Passage:
    return replace(said, speaker=name, text=said.text if said.words == said.text else f"{name}: {said.words}")


def _record(kind: type[Record], row: Any) -> Record:
    return kind(**{field.name: getattr(row, field.name) for field in fields(kind)})
