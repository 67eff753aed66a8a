"""Clips: encoded once however many ask, only while somebody waits, and kept in a bounded cache."""

import asyncio
import errno
import os
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from memory.files.folder import DataFolder
from memory.records import Span, Video
from motion.clip import write_clip
from motion.pool import DecoderPool, usable_cores

SHORT_S = 60.0  # the player's pieces and most citations, which must not queue behind a long export
LONG_NICENESS = 10
WATCH_S = 0.25


class ClipStore:
    """Its decoders are its own, so that no frame, upload or question waits for a clip."""

    def __init__(self, folder: DataFolder, *, cache_bytes: float, reserve_bytes: float) -> None:
        self._folder, self._cache_bytes, self._reserve_bytes = folder, cache_bytes, reserve_bytes
        self._short = DecoderPool(max(2, usable_cores() // 4))
        self._long = DecoderPool(max(1, usable_cores() // 8), niceness=LONG_NICENESS)
        self._exports: dict[Path, asyncio.Task[None]] = {}
        self._holders: Counter[Path] = Counter()

    @contextmanager
    def holding(self, video: Video, span: Span) -> Iterator[None]:
        """A clip that is held stays in the cache. An export that nobody holds any more is stopped."""
        path = self._folder.clip(video.id, span.start_s, span.end_s)
        self._holders[path] += 1
        try:
            yield
        finally:
            self._holders -= Counter([path])
            if path not in self._holders and (export := self._exports.pop(path, None)):
                export.cancel()
                self._trim(path)

    async def get(self, video: Video, span: Span) -> Path:
        """Call this while `holding` the clip."""
        path = self._folder.clip(video.id, span.start_s, span.end_s)
        if not path.exists():
            if path not in self._exports or self._exports[path].done():
                self._exports[path] = asyncio.create_task(self._export(video, span, path))
            await asyncio.shield(self._exports[path])
        os.utime(path, ns=(time.time_ns(), path.stat().st_mtime_ns))  # used now, and unchanged for its ETag
        return path

    def close(self) -> None:
        self._short.close()
        self._long.close()

    async def _export(self, video: Video, span: Span, path: Path) -> None:
        folder, decoders = self._folder, self._short if span.length_s <= SHORT_S else self._long
        self._require_room()
        with folder.exporting(video.id) as (partial, wanted):
            arguments = (folder.source(video.id), video.info, span.start_s, span.end_s, partial, wanted)
            work = asyncio.wrap_future(decoders.submit(write_clip, *arguments))
            try:
                while not (await asyncio.wait([work], timeout=WATCH_S))[0]:
                    os.utime(wanted)  # keeps it from being swept, and fails once the video is deleted
                    self._require_room()
                work.result()
            finally:
                work.cancel()
            partial.replace(path)
        self._trim(path)

    def _require_room(self) -> None:
        if not self._folder.make_room(self._reserve_bytes, keep=self._holders):
            raise OSError(errno.ENOSPC, "The reserve is reached")

    def _trim(self, newest: Path) -> None:
        """The newest stays whatever its size, as a player comes back for it with Range requests."""
        self._folder.trim_clips(self._cache_bytes, keep={newest, *self._holders})
