"""Copies a library that is in use. The copy is a data folder, so restoring it takes no tool."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock, Timeout

from memory.catalog.database import open_database
from memory.catalog.videos import Catalog, new_id
from memory.errors import FolderError, is_disk_full
from memory.files.folder import DataFolder
from memory.records import Filter
from memory.removal import remove_video

LOCK = "gopzoom-backup.lock"


def back_up(folder: DataFolder, catalog_url: str, target: Path) -> int:
    """Copy a SQLite catalog and the files of its videos, and return how many videos those are.

    The catalog comes first: files are written before their rows, so the copy lacks none that it lists.
    """
    if target.exists():
        raise FolderError(f"{target} exists already. Name a new folder.")
    try:
        _clear_leftovers(target)
        with _partial(target) as partial:
            count = _copy(folder, catalog_url, partial)
            partial.rename(target)
    except (OSError, sa.exc.OperationalError) as error:
        cause = "its disk is full" if is_disk_full(error) else getattr(error, "orig", error)
        raise FolderError(
            f"The backup to {target} failed: {cause}. Free some space there, or name another place."
        ) from None
    return count


@contextmanager
def _partial(target: Path) -> Iterator[Path]:
    """A place for the copy until it is whole, in a new folder beside the target, locked while in use."""
    (outer := target.with_name(f"{target.name}.{new_id()}.part")).mkdir(mode=0o700, parents=True)
    try:
        with FileLock(outer / LOCK):
            yield outer / "copy"
    finally:
        shutil.rmtree(outer, ignore_errors=True)


def _clear_leftovers(target: Path) -> None:
    """Remove what killed backups left beside the target, whatever their names: it may fill the disk."""
    for lock in target.parent.glob(f"*.{'[0-9a-f]' * len(new_id())}.part/{LOCK}"):
        with suppress(Timeout, PermissionError):  # still running, or another user's
            with FileLock(lock, timeout=0):
                pass
            shutil.rmtree(lock.parent, ignore_errors=True)


def _copy(folder: DataFolder, catalog_url: str, root: Path) -> int:
    copy, original = DataFolder(root), open_database(catalog_url)
    with original.connect() as connection:
        connection.execute(sa.text("VACUUM INTO :path"), {"path": str(root / "catalog.db")})
    copied = open_database(sa.URL.create("sqlite", database=str(root / "catalog.db")).render_as_string())
    try:
        with copied.connect() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")  # which VACUUM INTO does not carry over
        catalog = Catalog(copied)
        for video_id in [video.id for video in catalog.matching(Filter())]:
            try:
                folder.copy_video(video_id, copy)
            except OSError:
                if Catalog(original).has(video_id):
                    raise
            if not Catalog(original).has(video_id):  # deleted meanwhile
                remove_video(copy, catalog, video_id)
        return sum(catalog.count_by_status().values())
    finally:
        copied.dispose()
        original.dispose()
