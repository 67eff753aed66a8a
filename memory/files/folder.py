"""The data folder: its format version, and where each video's files lie."""

import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from memory.errors import FolderError

FORMAT_VERSION = 1
SCRATCH_LIFE_S = 3600


class DataFolder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.scratch = root / "scratch"
        self.cache = root / "cache"
        self.index = root / "chroma"
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        marker = root / "FORMAT"
        if marker.exists() and (found := marker.read_text().strip()) != str(FORMAT_VERSION):
            raise FolderError(
                f"{root} has format {found!r} and this gopzoom reads format {FORMAT_VERSION}. "
                "Upgrade gopzoom, or set GOPZOOM_DATA_DIR to another folder."
            )
        if not marker.exists():
            self._refuse_foreign_files()
        self.scratch.mkdir(exist_ok=True)
        if not marker.exists():
            self.write(marker, f"{FORMAT_VERSION}\n".encode())

    def _refuse_foreign_files(self) -> None:
        """Sweeping deletes old files in `scratch`, so that must not be a folder of the user's."""
        if any(path.suffix != ".part" for path in self.scratch.glob("*")):
            raise FolderError(
                f"{self.scratch} holds files that gopzoom did not make. Choose another GOPZOOM_DATA_DIR."
            )

    def source(self, video_id: str) -> Path:
        return self._video(video_id) / "source"

    def subtitles(self, video_id: str) -> Path:
        return self._video(video_id) / "subtitles.json"

    def still(self, video_id: str, start_s: float, *, crop: bool = False) -> Path:
        return self._video(video_id) / "stills" / f"{round(start_s * 1000)}{'-crop' * crop}.jpg"

    def clip(self, video_id: str, start_s: float, end_s: float) -> Path:
        return self.scratch / f"{video_id}-{round(start_s * 1000)}-{round(end_s * 1000)}.mp4"

    def scratch_path(self) -> Path:
        return self.scratch / f"{uuid.uuid4().hex}.part"

    @contextmanager
    def temporary(self) -> Iterator[Path]:
        """A new path on this folder's disk. Whatever still lies there afterwards is removed."""
        path = self.scratch_path()
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)

    def write(self, path: Path, data: bytes) -> None:
        """Write a file whole or not at all."""
        with self.temporary() as partial:
            partial.write_bytes(data)
            _move_durably(partial, path)

    @contextmanager
    def arriving(self, video_id: str) -> Iterator[None]:
        """Marks files that the catalog does not list yet. A failure leaves the mark for `abandoned`."""
        mark = self.scratch / f"{video_id}.arriving"
        mark.touch()
        yield
        mark.unlink(missing_ok=True)

    def abandoned(self) -> list[str]:
        """The videos whose arrival broke off long ago, whether or not the catalog came to list them."""
        return [mark.stem for mark in self._stale() if mark.suffix == ".arriving"]

    def keep_source(self, video_id: str, upload: Path) -> None:
        """Move an upload into place and onto the disk, before anybody is told that it is stored."""
        _move_durably(upload, self.source(video_id))
        _sync(self._video(video_id).parent)

    def copy_video(self, video_id: str, other: "DataFolder") -> None:
        shutil.copytree(self._video(video_id), other._video(video_id))

    def remove(self, video_id: str) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self._video(video_id))
        for clip in self.scratch.glob(f"{video_id}-*"):
            clip.unlink(missing_ok=True)

    def sweep(self) -> None:
        """Remove abandoned uploads, and clips that nobody has asked for lately."""
        for path in self._stale():
            path.unlink(missing_ok=True)

    def free_bytes(self) -> int:
        return shutil.disk_usage(self.root).free

    def _stale(self) -> Iterator[Path]:
        for path in self.scratch.iterdir():
            with suppress(FileNotFoundError):
                status = path.stat()
                if max(status.st_atime, status.st_mtime) < time.time() - SCRATCH_LIFE_S:
                    yield path

    def _video(self, video_id: str) -> Path:
        return self.root / "videos" / video_id


def _move_durably(path: Path, target: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())
    target.parent.mkdir(parents=True, exist_ok=True)
    path.replace(target)
    _sync(target.parent)


def _sync(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
