"""Videos that a catalog of revision 0002 holds keep their facts, in each database."""

from contextlib import nullcontext
from dataclasses import asdict
from types import SimpleNamespace

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from memory.catalog.database import open_database
from memory.catalog.videos import Catalog
from memory.records import Filter
from motion.records import MediaInfo
from tests.memory.schema import differences
from tests.processes import postgres, postgres_programs

TAG, OTHER = "2026-05-04T09:30:00+00:00", "2026-05-04T11:00:00+02:00"


def old_row(number, tag, recorded_at):
    info = asdict(MediaInfo(60.0, 160, 96, True, True, "h264", 0.0, tag, []))
    row = {"id": f"a{number}", "sha256": str(number), "name": "a.mp4", "collection": "door", "info": info}
    row |= {"recorded_at": recorded_at, "added_epoch_s": number, "status": "ready", "stage": "ready"}
    row |= {"progress": 1, "searchable": True, "warnings": [], "damaged_s": []}
    return row | {"run": "r", "embedders": "e", "revision": 1}


@pytest.mark.parametrize("database", ["SQLite", "PostgreSQL"])
def test_collections_and_recording_times_come_through(database, tmp_path):
    if database == "PostgreSQL" and not postgres_programs():
        pytest.skip("PostgreSQL's initdb is not installed")
    file = nullcontext(SimpleNamespace(url=f"sqlite:///{tmp_path}/catalog.db"))
    with file if database == "SQLite" else postgres() as server:
        old = sa.create_engine(server.url.replace("postgresql:", "postgresql+psycopg:"))
        with old.begin() as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", "memory.catalog:migrations")
            command.upgrade(config, "0002")
            rows = [old_row(1, TAG, TAG), old_row(2, TAG, OTHER), old_row(3, None, None)]
            connection.execute(sa.Table("videos", sa.MetaData(), autoload_with=connection).insert(), rows)
        old.dispose()
        videos = Catalog(engine := open_database(server.url)).cameras(Filter(collection="door"))
        assert [(v.id, v.recorded_at_source, v.camera_ids, v.answerable) for v in videos] == [
            ("a1", "tag", ["a1"], True),
            ("a2", "user", ["a2"], True),
            ("a3", None, ["a3"], True),
        ]
        Catalog(engine).update("a3", status="queued")
        assert Catalog(engine).in_line() == [("a3", "queued", 1, 1, 60, True, True)]
        assert differences(engine) == []
