"""Failures of the library. Each message names the cause and the remedy."""

import errno

CATALOG_DOWN = "The catalog's database is unavailable or its disk is full. Check it."
DISK_FULL = "The data folder's disk is full. Free some space, or delete a video."


class UnknownVideoError(LookupError):
    def __init__(self, video_id: str) -> None:
        super().__init__(f"There is no video with the id {video_id!r}. List the videos to see their ids.")


class UnknownCollectionError(LookupError):
    def __init__(self, name: str) -> None:
        super().__init__(f"No video is in the collection {name!r}. List the videos to see their collections.")


class ConflictError(RuntimeError):
    """The request is sound, but the video or the index is not in a state to serve it."""


class FolderError(RuntimeError):
    """The data folder cannot be used."""


class IndexUnavailableError(RuntimeError):
    """ChromaDB is down or damaged. The catalog can rebuild all that it held."""


def is_disk_full(error: Exception) -> bool:
    """As the system or SQLite reports it."""
    said_by_sqlite = getattr(getattr(error, "orig", None), "sqlite_errorname", "") == "SQLITE_FULL"
    return said_by_sqlite or getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
