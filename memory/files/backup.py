"""Copies a library that is in use. The copy is a data folder, so restoring it takes no tool."""

import shutil
from pathlib import Path

import sqlalchemy as sa

from memory.catalog.database import open_database
from memory.catalog.videos import Catalog
from memory.errors import FolderError
from memory.files.folder import DataFolder
from memory.records import Filter


def back_up(folder: DataFolder, catalog_url: str, target: Path) -> int:
    """Copy a SQLite catalog and the files of its videos, and return how many videos those are.

    The catalog comes first: files are written before their rows, so the copy lacks none that it lists.
    """
    if target.exists():
        raise FolderError(f"{target} exists already. Name a new folder.")
    partial = target.with_name(f"{target.name}.part")
    partial.mkdir(mode=0o700, parents=True)
    try:
        count = _copy(folder, catalog_url, partial)
    except BaseException:
        shutil.rmtree(partial)
        raise
    partial.rename(target)
    return count


def _copy(folder: DataFolder, catalog_url: str, root: Path) -> int:
    copy, original = DataFolder(root), open_database(catalog_url)
    with original.connect() as connection:
        connection.execute(sa.text("VACUUM INTO :path"), {"path": str(root / "catalog.db")})
    copied = open_database(sa.URL.create("sqlite", database=str(root / "catalog.db")).render_as_string())
    try:
        with copied.connect() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")  # which VACUUM INTO does not carry over
        catalog = Catalog(copied)
        for video_id, *_ in catalog.versions(Filter()):
            try:
                folder.copy_video(video_id, copy)
            except OSError:
                if Catalog(original).has(video_id):
                    raise
            if not Catalog(original).has(video_id):  # deleted meanwhile
                catalog.remove(video_id)
                copy.remove(video_id)
        return sum(catalog.count_by_status().values())
    finally:
        copied.dispose()
        original.dispose()
