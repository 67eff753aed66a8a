"""Speech has a speaker, with a voice and perhaps a name that a user gave."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("texts", sa.Column("speaker", sa.Text(), nullable=True))
    op.create_table(
        "voices",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("video_id", sa.String(), sa.ForeignKey("videos.id", ondelete="CASCADE"), nullable=False),
        sa.Column("start_s", sa.Double(), nullable=False),
        sa.Column("end_s", sa.Double(), nullable=False),
        sa.Column("speaker", sa.Text(), nullable=False),
        sa.Column("tracks", sa.JSON(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("vector", sa.LargeBinary(), nullable=False),
    )
    op.create_index("voices_by_time", "voices", ["video_id", "start_s"], unique=False)
    op.create_table(
        "speaker_names",
        sa.Column("video_id", sa.String(), sa.ForeignKey("videos.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("speaker", sa.Text(), primary_key=True),
        sa.Column("name", sa.Text(), nullable=False),
    )
