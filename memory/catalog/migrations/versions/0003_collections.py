"""A video may be in several collections, stays answerable once it is, and can wait out an outage."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "collections",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("video_id", sa.String(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["video_id"], ["videos.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("video_id", "name"),
    )
    op.create_index("ix_collections_name", "collections", ["name"], unique=False)
    op.execute(
        "INSERT INTO collections (video_id, name) "
        "SELECT id, collection FROM videos WHERE collection IS NOT NULL"
    )
    # Not in Alembic's batch mode, which drops the table on SQLite, and with it every row that refers to it.
    op.drop_column("videos", "collection")
    op.add_column("videos", sa.Column("answerable", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("videos", sa.Column("waiting", sa.Text(), nullable=True))
    op.add_column("videos", sa.Column("waiting_epoch_s", sa.Double(), nullable=True))
    op.add_column("videos", sa.Column("due_epoch_s", sa.Double(), nullable=True))
    # The summary of the whole is the last thing that an ingest writes.
    op.execute(
        "UPDATE videos SET answerable = true "
        "WHERE status = 'ready' OR id IN (SELECT video_id FROM summaries WHERE level = 'video')"
    )
