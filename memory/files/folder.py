"""The data folder: its format version, and where each video's files lie."""

import os
import shutil
import time
import uuid
from collections.abc import Container, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from memory.errors import FolderError
from memory.records import upload_id_of

FORMAT_VERSION = 1
SCRATCH_LIFE_S = 3600
SPARE_BYTES = 2 << 20  # enough to open the catalog and record a deletion


class DataFolder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.scratch = root / "scratch"
        self.cache = root / "cache"
        self.index = root / "chroma"
        self._spare = root / "spare.bin"
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        marker = root / "FORMAT"
        if marker.exists() and (found := marker.read_text().strip()) != str(FORMAT_VERSION):
            raise FolderError(
                f"{root} has format {found!r} and this gopzoom reads format {FORMAT_VERSION}. "
                "Upgrade gopzoom, or set GOPZOOM_DATA_DIR to another folder."
            )
        if not marker.exists():
            self._refuse_foreign_files()
        elif self.free_bytes() < SPARE_BYTES:
            self.free_all_that_can_go()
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
        return self._video(upload_id_of(video_id)) / "source"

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

    @contextmanager
    def exporting(self, video_id: str) -> Iterator[tuple[Path, Path]]:
        """A new path for a clip, and a mark that lasts until this ends or any process removes the video."""
        path = self.scratch / f"{video_id}-{uuid.uuid4().hex}.export"
        (mark := path.with_suffix(".export-wanted")).touch()
        try:
            yield path, mark
        finally:
            mark.unlink(missing_ok=True)
            path.unlink(missing_ok=True)

    def drop_exports(self) -> None:
        """For the owner as it starts: remove what a killed one was exporting."""
        for path in self.scratch.glob("*.export*"):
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
        """Unlike `shutil.copytree`, this stops at the first failure and raises it as it is."""
        ours, theirs = self._video(video_id), other._video(video_id)
        for path in {self.source(video_id), *filter(Path.is_file, ours.rglob("*"))}:
            (copy := theirs / path.relative_to(ours)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, copy)

    def remove(self, video_id: str) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self._video(video_id))
        for clip in self.scratch.glob(f"{video_id}[-x]*"):
            clip.unlink(missing_ok=True)

    def sweep(self) -> None:
        """Remove abandoned uploads, and clips that nobody has asked for lately."""
        for path in self._stale():
            path.unlink(missing_ok=True)

    def free_bytes(self) -> int:
        return shutil.disk_usage(self.root).free

    def trim_clips(self, most_bytes: float, keep: Container[Path] = ()) -> None:
        """Remove clips, the least lately used first, until the rest take no more than this."""
        clips = self._clips()
        excess = sum(size for _, size, _ in clips) - most_bytes
        for _, size, path in clips:
            if excess > 0 and path not in keep:
                with suppress(OSError):  # gone already, or open on Windows
                    path.unlink()
                excess -= size

    def make_room(self, free_bytes: float, keep: Container[Path] = ()) -> bool:
        """Whether this much is free, once clips have given way."""
        if (lacking := free_bytes - self.free_bytes()) <= 0:
            return True
        self.trim_clips(sum(size for _, size, _ in self._clips()) - lacking, keep)
        return self.free_bytes() >= free_bytes

    def keep_spare(self) -> None:
        """Hold a little space back for the day when the disk is full."""
        if not self._spare.exists() and self.free_bytes() > 4 * SPARE_BYTES:
            with suppress(OSError):  # a quota; the next call tries again
                self.write(self._spare, os.urandom(SPARE_BYTES))  # which no file system can compress

    def free_all_that_can_go(self) -> None:
        with suppress(OSError):  # as on a disk that is read-only
            self._spare.unlink(missing_ok=True)
        self.trim_clips(0)

    def _clips(self) -> list[tuple[float, int, Path]]:
        """Each one's last use, size and path, in that order."""
        clips = []
        for path in self.scratch.glob("*.mp4"):
            with suppress(FileNotFoundError):
                status = path.stat()
                clips.append((status.st_atime, status.st_size, path))
        return sorted(clips)

    def _stale(self) -> Iterator[Path]:
        for path in self.scratch.iterdir():
            with suppress(FileNotFoundError):
                status = path.stat()
                if max(status.st_atime, status.st_mtime) < time.time() - SCRATCH_LIFE_S:
                    yield path

    def _video(self, video_id: str) -> Path:
        first = self.root / "videos" / upload_id_of(video_id)
        return first if first.name == video_id else first / video_id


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
