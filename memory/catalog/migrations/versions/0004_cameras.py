"""Each camera of a file has a row, and a recording time says where it came from."""

from datetime import datetime

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("videos", sa.Column("upload_id", sa.String(), nullable=False, server_default=""))
    op.add_column("videos", sa.Column("camera", sa.Integer(), nullable=False, server_default="1"))
    op.add_column("videos", sa.Column("cameras", sa.Integer(), nullable=False, server_default="1"))
    op.add_column("videos", sa.Column("recorded_at_source", sa.String(), nullable=True))
    op.execute("UPDATE videos SET upload_id = id")
    op.create_index("ix_videos_upload_id", "videos", ["upload_id"], unique=False)
    columns = [sa.column(name, sa.String) for name in ("id", "recorded_at", "recorded_at_source")]
    videos, connection = sa.table("videos", *columns, sa.column("info", sa.JSON)), op.get_bind()
    tag = videos.c.info["recorded_at"].as_string()
    timed = sa.select(videos.c.id, videos.c.recorded_at, tag).where(videos.c.recorded_at.is_not(None))
    for video_id, stored, tagged in connection.execute(timed).all():
        source = "tag" if tagged and _wall_clock(stored) == _wall_clock(tagged) else "user"
        connection.execute(videos.update().where(videos.c.id == video_id).values(recorded_at_source=source))


def _wall_clock(moment: str) -> datetime:
    """A tag with no zone was stored with the server's."""
    return datetime.fromisoformat(moment).replace(tzinfo=None)
