"""The frame store: stored stills where they will do, and the decoder where they will not."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from cachetools import LRUCache

from memory.library import Library
from memory.records import Span, Still, Vectors, Video
from motion.frames import read_frames
from motion.pool import DecoderPool
from motion.records import Box

Result = TypeVar("Result")
STILL_PX = 512
KEPT_BYTES, KEPT_VECTORS = 64 << 20, 4096


@dataclass(frozen=True)
class Frame:
    time_s: float
    jpeg: bytes


class FrameStore:
    def __init__(self, library: Library, decoders: DecoderPool) -> None:
        self._library, self._decoders = library, decoders
        self._kept: LRUCache[Any, bytes] = LRUCache(KEPT_BYTES, len)
        self._vectors: LRUCache[Any, Vectors] = LRUCache(KEPT_VECTORS)
        self._lock = threading.Lock()
        library.on_delete(self._forget)

    async def run(
        self, function: Callable[..., Result], video: Video, *arguments: Any, **options: Any
    ) -> Result:
        """Call a reader of the `motion` package on a video's file, in a decoder process."""
        source = self._library.folder.source(video.id)
        return await asyncio.wrap_future(
            self._decoders.submit(function, source, video.info, *arguments, **options)
        )

    async def at(self, video: Video, times_s: Sequence[float], max_side: int) -> list[Frame]:
        """Frames are kept, since questions about one video keep taking the same."""
        if not video.info.has_video:
            return []
        with self._lock:
            jpegs = {time_s: self._kept.get((video.id, time_s, max_side), b"") for time_s in times_s}
        if missing_s := [time_s for time_s, jpeg in jpegs.items() if not jpeg]:
            decoded = await self.run(read_frames, video, missing_s, max_side=max_side)
            jpegs.update(zip(missing_s, decoded, strict=True))
            with self._lock:
                self._kept.update({(video.id, time_s, max_side): jpegs[time_s] for time_s in missing_s})
        return [Frame(time_s, jpegs[time_s]) for time_s in times_s]

    async def of(self, video: Video, stills: Sequence[Still], max_side: int) -> list[Frame]:
        """These stills, at the size that a model takes."""
        larger = max_side > STILL_PX and max(video.info.width, video.info.height) > STILL_PX
        decoded = await self.at(video, [s.time_s for s in stills if larger and s.box is None], max_side)
        whole = iter(decoded)
        return [
            next(whole)
            if larger and still.box is None
            else Frame(still.time_s, self._library.still_jpeg(video.id, still))
            for still in stills
        ]

    async def spread(
        self, video: Video, span: Span, count: int, max_side: int, box: Box | None = None, *, fps: float = 2
    ) -> list[Frame]:
        """Evenly spaced frames, at most `fps` a second, whole or cropped to `box`."""
        times_s = span.spaced_times(max(1, min(count, int(span.length_s * fps))))
        if not box:
            return await self.at(video, times_s, max_side)
        return list(
            map(Frame, times_s, await self.run(read_frames, video, times_s, max_side=max_side, box=box))
        )

    async def vectors(self, video: Video, frames: Sequence[Frame]) -> Vectors:
        """The picture encoder's, for whole frames."""
        with self._lock:
            known = {frame.time_s: self._vectors.get((video.id, frame.time_s)) for frame in frames}
        if missing := [frame for frame in frames if known[frame.time_s] is None]:
            embedded = await asyncio.to_thread(
                self._library.pictures.embed_pictures, [f.jpeg for f in missing]
            )
            known |= {frame.time_s: vector for frame, vector in zip(missing, embedded, strict=True)}
            with self._lock:
                self._vectors.update(
                    {(video.id, f.time_s): v for f, v in zip(missing, embedded, strict=True)}
                )
        return np.array([known[frame.time_s] for frame in frames])

    def _forget(self, video_id: str) -> None:
        with self._lock:
            for cache in (self._kept, self._vectors):
                for key in [key for key in cache if key[0] == video_id]:
                    del cache[key]
