"""The catalog's tables. A change here needs a revision in `migrations/versions`."""

from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData()


def _column(name: str, kind: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, **options)


def _video_id(**options: Any) -> sa.Column[str]:
    return sa.Column(
        "video_id", sa.String, sa.ForeignKey("videos.id", ondelete="CASCADE"), nullable=False, **options
    )


def _timed(name: str, *columns: sa.Column[Any]) -> sa.Table:
    """A table of things that span a range of one video."""
    return sa.Table(
        name,
        metadata,
        _column("id", sa.Integer, primary_key=True),
        _video_id(),
        _column("start_s", sa.Double),
        _column("end_s", sa.Double),
        *columns,
        sa.Index(f"{name}_by_time", "video_id", "start_s"),
    )


videos = sa.Table(
    "videos",
    metadata,
    _column("id", sa.String, primary_key=True),
    _column("sha256", sa.String, unique=True),
    _column("name", sa.Text),
    sa.Column("recorded_at", sa.String),  # ISO 8601 with its offset, as it is shown
    sa.Column("recorded_epoch_s", sa.Double),  # the same moment, to filter on
    _column("added_epoch_s", sa.Double),
    _column("status", sa.String),
    _column("stage", sa.String),
    _column("progress", sa.Double),
    _column("searchable", sa.Boolean),
    _column("info", sa.JSON),
    _column("warnings", sa.JSON),
    _column("damaged_s", sa.JSON),
    sa.Column("error", sa.Text),
    _column("run", sa.String),
    _column("embedders", sa.String),
    _column("revision", sa.Integer),
    sa.Column("sketched", sa.Integer),  # rises with each change to its sketches; null until it has them all
    _column("answerable", sa.Boolean, server_default=sa.false()),
    sa.Column("waiting", sa.Text),
    sa.Column("waiting_epoch_s", sa.Double),  # since when
    sa.Column("due_epoch_s", sa.Double),  # when to try again
    _column("upload_id", sa.String, index=True, server_default=""),  # the id of its file's first camera
    _column("camera", sa.Integer, server_default="1"),
    _column("cameras", sa.Integer, server_default="1"),
    sa.Column("recorded_at_source", sa.String),
)
collections = sa.Table(
    "collections",
    metadata,
    _column("id", sa.Integer, primary_key=True),
    _video_id(),
    _column("name", sa.Text, index=True),
    sa.UniqueConstraint("video_id", "name"),
)
blocks = _timed("blocks", _column("data", sa.LargeBinary))
# A still that looks the same as the one before it has no vector of its own.
stills = _timed(
    "stills", _column("time_s", sa.Double), sa.Column("box", sa.JSON), sa.Column("vector", sa.LargeBinary)
)
# `texts` is what was said or shown, cue by cue; `passages` is the same, regrouped for retrieval.
texts = _timed("texts", _column("kind", sa.String), _column("text", sa.Text), sa.Column("speaker", sa.Text))
passages = _timed(
    "passages", _column("kind", sa.String), _column("text", sa.Text), _column("vector", sa.LargeBinary)
)
terms = sa.Table(
    "terms",
    metadata,
    _column("term", sa.String, primary_key=True),
    sa.Column(
        "passage_id",
        sa.Integer,
        sa.ForeignKey("passages.id", ondelete="CASCADE"),
        primary_key=True,
        index=True,
    ),
    sqlite_with_rowid=False,
)
voices = _timed(
    "voices",
    _column("speaker", sa.Text),
    _column("tracks", sa.JSON),
    _column("seconds", sa.Double),
    _column("vector", sa.LargeBinary),
)
# `texts` and `voices` keep the label that ingest gave, so a new name outlasts a step that runs again.
speaker_names = sa.Table(
    "speaker_names",
    metadata,
    _video_id(primary_key=True),
    _column("speaker", sa.Text, primary_key=True),
    _column("name", sa.Text),
)
# `memory.sketches` derives these from blocks, stills and passages.
sketches = _timed(
    "sketches",
    _column("kind", sa.String),
    _column("entries", sa.LargeBinary),
    _column("codes", sa.LargeBinary),
)
pages = _timed(
    "pages", _column("caption", sa.Text), _column("motion", sa.Text), _column("made_by", sa.String)
)
summaries = _timed(
    "summaries",
    _column("level", sa.String),
    _column("title", sa.Text),
    _column("text", sa.Text),
    _column("made_by", sa.String),
)
finished_steps = sa.Table(
    "finished_steps", metadata, _video_id(primary_key=True), _column("name", sa.String, primary_key=True)
)
# Videos that left the catalog, until their files and vectors are gone too.
deletions = sa.Table("deletions", metadata, _column("video_id", sa.String, primary_key=True))
workers = sa.Table(
    "workers", metadata, _column("id", sa.String, primary_key=True), _column("seen_epoch_s", sa.Double)
)
