"""The catalog's database and the data folder."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.config import Config
from alembic.script import ScriptDirectory

from memory.catalog.database import REVISION, open_database
from memory.catalog.videos import Catalog
from memory.errors import FolderError
from memory.files.folder import DataFolder
from memory.library import Library
from memory.records import Span
from motion.records import MediaInfo
from tests.fakes import ColourEmbedder, WordEmbedder
from tests.memory.schema import differences

INFO = MediaInfo(10.0, 0, 0, False, True, "aac", 0.0, None, [])


@pytest.fixture
def library(tmp_path):
    url = f"sqlite:///{tmp_path}/catalog.db"
    with closing(
        Library(DataFolder(tmp_path), ColourEmbedder(), WordEmbedder(), database_url=url)
    ) as library:
        yield library


def add(library, sha256):
    (upload := library.folder.scratch_path()).write_bytes(b"sound")
    return library.add(upload, sha256, "a.m4a", [INFO])


def age(folder):
    for path in folder.scratch.iterdir():
        os.utime(path, (0, 0))


def test_the_migrations_build_the_tables_even_when_started_together(tmp_path):
    with ThreadPoolExecutor(3) as threads:
        engines = list(threads.map(open_database, [f"sqlite:///{tmp_path}/catalog.db"] * 3))
    with engines[0].connect() as connection:
        pragmas = [
            connection.exec_driver_sql(f"PRAGMA {n}").scalar() for n in ("journal_mode", "auto_vacuum")
        ]
    assert pragmas == ["wal", 1]
    assert [differences(engine) for engine in engines] == [[], [], []]
    (config := Config()).set_main_option("script_location", "memory.catalog:migrations")
    assert ScriptDirectory.from_config(config).get_current_head() == REVISION


def test_an_unusable_catalog_is_explained_without_its_password(tmp_path):
    (tmp_path / "catalog.db").write_bytes(b"damaged" * 1000)
    no_server = f"postgresql://me:secret@/films?host={tmp_path}"
    for url in (f"sqlite:///{tmp_path}/catalog.db", no_server, "me:secret@host", "postgresql://me:secret"):
        with pytest.raises(FolderError) as caught:
            open_database(url)
        assert "secret" not in str(caught.value)


def test_a_users_scratch_folder_is_never_adopted(tmp_path):
    (tmp_path / "scratch").mkdir()
    (tmp_path / "scratch" / "thesis.txt").write_text("mine")
    with pytest.raises(FolderError, match="did not make"):
        DataFolder(tmp_path)


def test_tidying_removes_old_uploads_and_clips_only(library):
    folder, video = library.folder, add(library, "a")
    folder.scratch_path().touch()
    folder.clip(video.id, 0, 1).touch()
    age(folder)
    (fresh := folder.scratch_path()).touch()
    library.tidy()
    assert list(folder.scratch.iterdir()) == [fresh] and folder.source(video.id).exists()


@pytest.mark.parametrize("listed", [False, True])
def test_an_upload_cut_off_at_the_catalog_is_kept_only_if_listed(library, monkeypatch, listed):
    record = Catalog.add

    def cut_off(*arguments):
        if listed:
            record(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(Catalog, "add", cut_off)
    with pytest.raises(KeyboardInterrupt):
        add(library, "a")
    age(library.folder)
    library.tidy()
    assert len(list(library.folder.root.glob("videos/*/source"))) == listed


def test_what_late_work_writes_for_a_deleted_video_is_purged(library):
    video = add(library, "a")
    library.delete(video.id)
    library.tidy()
    library.folder.write(library.folder.still(video.id, 0), b"late")
    library.tidy()
    assert not list(library.folder.root.glob("videos/*")) and not library.catalog.pending_deletions()


def test_a_repeated_step_records_its_damage_once(library):
    video = add(library, "a")
    for _ in range(2):
        library.catalog.warn(video.id, ["Damaged."], damaged=[Span(1, 2)])
    library.catalog.warn(video.id, ["A remark."])
    video = library.catalog.get(video.id)
    assert (video.warnings, video.damaged_s) == (["Damaged.", "A remark."], [[1, 2]])
