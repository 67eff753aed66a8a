"""The list of videos, and the state of each one's ingest."""

import time
import uuid
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import asdict, fields, replace
from datetime import datetime
from importlib import import_module
from typing import Any, NamedTuple

import sqlalchemy as sa

from memory.catalog import tables
from memory.catalog.contents import IDS_AT_ONCE
from memory.catalog.database import empty_log
from memory.catalog.tables import collections, videos
from memory.errors import UnknownCollectionError, UnknownVideoError
from memory.records import Filter, Span, TimeSource, Video, camera_id, upload_id_of
from motion.recording_time import recording_time
from motion.records import MediaInfo

LATEST_YEAR = 3000  # past this a clock was wrong, and adding to its time could overflow
UNFINISHED = videos.c.status.in_(["queued", "processing"])
UPLOADS = videos.c.camera == 1
OF_ONE_CAMERA = {"warnings", "damaged_s", "embedders", "revision", "sketched"}
NOT_WAITING = {"waiting": None, "waiting_epoch_s": None, "due_epoch_s": None}
SHORTEST_PAUSE_S, LONGEST_PAUSE_S = 2.0, 30.0


def new_id() -> str:
    return uuid.uuid4().hex[:12]


def queued() -> dict[str, Any]:
    """The values that start a new attempt at ingest."""
    return {
        "status": "queued",
        "stage": "queued",
        "progress": 0.0,
        "error": None,
        "run": new_id(),
        **NOT_WAITING,
        "due_epoch_s": time.time(),
    }


class InLine(NamedTuple):
    """As much of an unfinished video as tells how long it will take."""

    id: str
    status: str
    progress: float
    cameras: int
    duration_s: float
    has_video: bool
    has_audio: bool


class Catalog:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine

    def add(
        self, video_id: str, sha256: str, name: str, cameras: Sequence[MediaInfo], embedders: str
    ) -> bool:
        """Record a new video, with a row for each camera. False if the same bytes are there already."""
        began = recording_time(cameras[0], name)
        known = began if began and began.moment.year < LATEST_YEAR else None
        shared = queued() | (_recorded(known.moment, known.source) if known else {})
        shared |= {"upload_id": video_id, "name": name, "cameras": len(cameras), "embedders": embedders}
        shared |= {"searchable": False, "revision": 0, "sketched": 0, "added_epoch_s": time.time()}
        rows = [_camera_row(video_id, sha256, number, info) for number, info in enumerate(cameras, 1)]
        try:
            self._run(*(videos.insert().values(**shared, **row) for row in rows))
        except sa.exc.IntegrityError:
            return False
        return True

    def get(self, video_id: str) -> Video:
        found = self._select(videos.c.id == video_id) if video_id.isascii() and video_id.isalnum() else []
        if not found:
            raise UnknownVideoError(video_id)
        return found[0]

    def has(self, video_id: str) -> bool:
        return bool(self._rows(sa.select(videos.c.id).where(videos.c.id == video_id)))

    def with_hash(self, sha256: str) -> Video | None:
        return next(iter(self._select(videos.c.sha256 == sha256)), None)

    def require(self, scope: Filter) -> None:
        """Refuse a scope that names what is not there. Elsewhere such a name just matches nothing."""
        if unknown := self.missing(scope.video_ids or ()):
            raise UnknownVideoError(unknown[0])
        member = sa.select(collections.c.id).where(collections.c.name == scope.collection).limit(1)
        if scope.collection is not None and not self._rows(member):
            raise UnknownCollectionError(scope.collection)

    def missing(self, video_ids: Sequence[str]) -> list[str]:
        known: set[str] = set()
        for first in range(0, len(video_ids), IDS_AT_ONCE):
            query = sa.select(videos.c.id).where(videos.c.id.in_(video_ids[first : first + IDS_AT_ONCE]))
            known.update(video_id for (video_id,) in self._rows(query))
        return [video_id for video_id in video_ids if video_id not in known]

    def matching(self, scope: Filter, *, limit: int | None = None, offset: int = 0) -> list[Video]:
        """One for each file, newest first."""
        return self._select(UPLOADS, *self._conditions(scope), limit=limit, offset=offset)

    def cameras(self, scope: Filter) -> list[Video]:
        """Every camera of the files that match, oldest first."""
        found = self._select(*self._conditions(self.widened(scope)))[::-1]
        places = {video.upload_id: place for place, video in enumerate(found)}
        return sorted(found, key=lambda video: (places[video.upload_id], video.camera))

    def widened(self, scope: Filter) -> Filter:
        """With all the cameras of each video that it names."""
        if scope.video_ids is None:
            return scope
        uploads = videos.c.upload_id.in_(map(upload_id_of, scope.video_ids))
        found = self._rows(sa.select(videos.c.id).where(uploads))
        return replace(scope, video_ids=tuple(video_id for (video_id,) in found))

    def versions(self, scope: Filter) -> list[tuple[str, str, int | None]]:
        """Each video's id, its embedders and the version of its sketches, without the cost of its record."""
        query = sa.select(videos.c.id, videos.c.embedders, videos.c.sketched).where(*self._conditions(scope))
        return list(self._rows(query))

    def unfinished_runs(self, limit: int, *, among: Collection[str] | None = None) -> dict[str, str]:
        """The current attempt of each video that is due or in progress, by id, in turn."""
        query = _due(videos.c.id, videos.c.run)
        query = query if among is None else query.where(videos.c.id.in_(among))
        return dict(self._rows(query.limit(limit)))

    def in_line(self) -> list[InLine]:
        """The videos that are due or in progress, in turn."""
        info, columns = videos.c.info, videos.c["id", "status", "progress", "cameras"]
        kinds = (info[name].as_boolean() for name in ("has_video", "has_audio"))
        return list(map(InLine._make, self._rows(_due(*columns, info["duration_s"].as_float(), *kinds))))

    def step_aside(self, video_id: str, run: str) -> None:
        """End this attempt, and queue another behind the videos that are waiting."""
        values = {"status": "queued", "stage": "queued", "run": new_id(), "due_epoch_s": time.time()}
        self._run(_attempt(video_id, run).values(**values))

    def has_queue(self) -> bool:
        return bool(self._rows(_due(videos.c.id).where(videos.c.status == "queued").limit(1)))

    def count_by_status(self) -> dict[str, int]:
        rows = self._rows(
            sa.select(videos.c.status, sa.func.count()).where(UPLOADS).group_by(videos.c.status)
        )
        return dict(rows)

    def update(self, video_id: str, *, only_run: str | None = None, **values: Any) -> None:
        """Set columns, for all of a file's cameras if they share them.

        With `only_run`, an attempt that was superseded changes nothing.
        """
        if "recorded_at" in values:
            values |= _recorded(values["recorded_at"], "user")
        if values.get("status") == "ready":
            values |= {"answerable": True, **NOT_WAITING}
        current = [videos.c.run == only_run] if only_run else []
        rows = videos.c.id == video_id if values.keys() & OF_ONE_CAMERA else _file_of(video_id)
        self._run(videos.update().where(rows, *current).values(**values))

    def join(self, video_id: str, names: Sequence[str], *, leaving_others: bool = False) -> None:
        """Put a video into these collections."""
        left = collections.delete().filter_by(video_id=video_id)
        self._run(
            left if leaving_others else left.where(collections.c.name.in_(names)),
            *(self._insert_once(collections).values(video_id=video_id, name=name) for name in names),
        )

    def fail(self, video_id: str, run: str, reason: str) -> None:
        """End this attempt at ingest, unless it has ended already."""
        self._run(_attempt(video_id, run).values(status="failed", error=reason, **NOT_WAITING))

    def postpone(self, video_id: str, run: str, outage: str) -> None:
        """End this attempt, and queue another after a pause that grows with the outage's length."""
        now = time.time()
        began = self._rows(sa.select(videos.c.waiting_epoch_s).where(videos.c.id == video_id))
        since = (began and began[0][0]) or now
        pause_s = min(max((now - since) / 4, SHORTEST_PAUSE_S), LONGEST_PAUSE_S)
        values = {"waiting": outage, "waiting_epoch_s": since, "due_epoch_s": now + pause_s}
        self._run(_attempt(video_id, run).values(status="queued", stage="waiting", run=new_id(), **values))

    def touch(self, video_id: str) -> None:
        self.update(video_id, revision=videos.c.revision + 1)

    def warn(
        self, video_id: str, warnings: Sequence[str], *, damaged: Sequence[Span] = (), replacing: str = ""
    ) -> None:
        """Add warnings and damaged ranges, once each. Earlier warnings that start with `replacing` go."""
        if warnings or damaged or replacing:
            video = self.get(video_id)
            kept = [text for text in video.warnings if not (replacing and text.startswith(replacing))]
            lost_s = {*map(tuple, video.damaged_s), *((span.start_s, span.end_s) for span in damaged)}
            self.update(video_id, warnings=list(dict.fromkeys([*kept, *warnings])), damaged_s=sorted(lost_s))

    def finished_steps(self, video_id: str) -> set[str]:
        steps = tables.finished_steps
        return {name for (name,) in self._rows(sa.select(steps.c.name).where(steps.c.video_id == video_id))}

    def finish_step(self, video_id: str, name: str) -> None:
        steps = tables.finished_steps
        self._run(self._insert_once(steps).values(video_id=video_id, name=name))

    def remove(self, video_id: str) -> None:
        """Drop the video's rows, and remember that its files and vectors must follow."""
        gone = {video_id, *(self.widened(Filter((video_id,))).video_ids or ())}
        self._run(
            videos.delete().where(_file_of(video_id)),
            *(self._insert_once(tables.deletions).values(video_id=one) for one in gone),
        )

    def scrub(self) -> None:
        """Leave no copy of deleted or replaced rows in SQLite's files. A later call makes up a failure."""
        empty_log(self._engine)

    def pending_deletions(self) -> list[str]:
        return [video_id for (video_id,) in self._rows(sa.select(tables.deletions.c.video_id))]

    def finish_deletion(self, video_id: str) -> None:
        self._run(tables.deletions.delete().where(tables.deletions.c.video_id == video_id))

    def heartbeat(self, worker_id: str, *, lease_s: float) -> set[str]:
        """Say that this worker lives, and return all that have said so within the lease."""
        workers, now = tables.workers, time.time()
        self._run(
            workers.delete().where((workers.c.id == worker_id) | (workers.c.seen_epoch_s < now - lease_s)),
            workers.insert().values(id=worker_id, seen_epoch_s=now),
        )
        return {alive for (alive,) in self._rows(sa.select(workers.c.id))}

    def resign(self, worker_id: str) -> None:
        """Let others take over this worker's jobs without waiting for its lease to end."""
        self._run(tables.workers.delete().where(tables.workers.c.id == worker_id))

    def _insert_once(self, table: sa.Table) -> sa.Insert:
        dialect = import_module(f"sqlalchemy.dialects.{self._engine.dialect.name}")
        statement: sa.Insert = dialect.insert(table).on_conflict_do_nothing()
        return statement

    def _conditions(self, scope: Filter) -> list[sa.ColumnElement[bool]]:
        conditions: list[sa.ColumnElement[bool]] = []
        if scope.video_ids is not None:
            conditions.append(videos.c.id.in_(scope.video_ids))
        if scope.collection is not None:
            members = sa.select(collections.c.video_id).where(collections.c.name == scope.collection)
            conditions.append(videos.c.upload_id.in_(members))
        if scope.sha256:
            conditions.append(videos.c.sha256 == scope.sha256)
        if scope.recorded_after:  # a recording that runs past this moment counts
            ended = videos.c.recorded_epoch_s + videos.c.info["duration_s"].as_float()
            conditions.append(ended > scope.recorded_after.timestamp())
        if scope.recorded_before:
            conditions.append(videos.c.recorded_epoch_s < scope.recorded_before.timestamp())
        return conditions

    def _select(
        self, *where: sa.ColumnElement[bool], limit: int | None = None, offset: int = 0
    ) -> list[Video]:
        query = sa.select(*(videos.c[f.name] for f in fields(Video) if f.name in videos.c)).where(*where)
        query = query.order_by(videos.c.added_epoch_s.desc()).limit(limit).offset(offset)
        theirs = collections.c.video_id.in_(query.with_only_columns(videos.c.upload_id))
        rows, names = self._rows(query), defaultdict(list)
        for member in self._rows(collections.select().where(theirs).order_by(collections.c.id)):
            names[member.video_id].append(member.name)
        return [_video(row._asdict() | {"collections": names[upload_id_of(row.id)]}) for row in rows]

    def _rows(self, query: sa.Executable) -> Sequence[Any]:
        with self._engine.connect() as connection:
            return connection.execute(query).all()

    def _run(self, *statements: sa.Executable) -> None:
        with self._engine.begin() as connection:
            for statement in statements:
                connection.execute(statement)


def _due(*columns: sa.ColumnElement[Any]) -> sa.Select[Any]:
    due = sa.func.coalesce(videos.c.due_epoch_s, videos.c.added_epoch_s)
    paused = (videos.c.status == "queued") & videos.c.waiting.is_not(None) & (due > time.time())
    return sa.select(*columns).where(UPLOADS, UNFINISHED, ~paused).order_by(due)


def _attempt(video_id: str, run: str) -> sa.Update:
    return videos.update().where(_file_of(video_id), videos.c.run == run, UNFINISHED)


def _file_of(video_id: str) -> sa.ColumnElement[bool]:
    return videos.c.upload_id == upload_id_of(video_id)


def _camera_row(upload_id: str, sha256: str, camera: int, info: MediaInfo) -> dict[str, Any]:
    row = {"id": camera_id(upload_id, camera), "camera": camera, "info": asdict(info)}
    # Probing warns of an end that is missing, or of streams that are not read.
    damaged_s = [[max(0.0, info.duration_s - 0.1), info.duration_s]] if info.warnings else []
    unique = sha256 if camera == 1 else f"{sha256} {camera}"
    return row | {"sha256": unique, "warnings": list(info.warnings), "damaged_s": damaged_s}


def _recorded(moment: datetime | None, source: TimeSource) -> dict[str, Any]:
    if moment is None:
        return {"recorded_at": None, "recorded_epoch_s": None, "recorded_at_source": None}
    moment = moment if moment.tzinfo else moment.astimezone()
    return {
        "recorded_at": moment.isoformat(),
        "recorded_epoch_s": moment.timestamp(),
        "recorded_at_source": source,
    }


def _video(row: dict[str, Any]) -> Video:
    row["info"] = MediaInfo(**row["info"])
    row["recorded_at"] = row["recorded_at"] and datetime.fromisoformat(row["recorded_at"])
    if row["camera"] > 1:
        row |= {"name": f"{row['name']} (camera {row['camera']})", "sha256": row["sha256"].split()[0]}
    return Video(**row)
