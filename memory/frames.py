"""The frame store: stored stills where they will do, and the decoder where they will not."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from memory.library import Library
from memory.records import Span, Still, Video
from motion.frames import read_frames
from motion.pool import DecoderPool

Result = TypeVar("Result")
STILL_PX = 512
KEPT_SPREADS = 16


@dataclass(frozen=True)
class Frame:
    time_s: float
    jpeg: bytes


class FrameStore:
    def __init__(self, library: Library, decoders: DecoderPool) -> None:
        self._library, self._decoders = library, decoders
        self._spreads: dict[tuple[object, ...], list[Frame]] = {}  # in order of last use

    async def run(
        self, function: Callable[..., Result], video: Video, *arguments: Any, **options: Any
    ) -> Result:
        """Call a reader of the `motion` package on a video's file, in a decoder process."""
        source = self._library.folder.source(video.id)
        return await asyncio.wrap_future(
            self._decoders.submit(function, source, video.info, *arguments, **options)
        )

    async def at(self, video: Video, times_s: Sequence[float], max_side: int) -> list[Frame]:
        if not video.info.has_video or not times_s:
            return []
        jpegs = await self.run(read_frames, video, list(times_s), max_side=max_side)
        return [Frame(time_s, jpeg) for time_s, jpeg in zip(times_s, jpegs, strict=True)]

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

    async def spread(self, video: Video, span: Span, count: int, max_side: int) -> list[Frame]:
        """Evenly spaced frames, at most two a second. They are kept, as each question takes the same."""
        times_s = span.spaced_times(max(1, min(count, int(span.length_s * 2))))
        key = (video.id, max_side, *times_s)
        frames = self._spreads.pop(key, None) or await self.at(video, times_s, max_side)
        self._spreads[key] = frames
        if len(self._spreads) > KEPT_SPREADS:
            del self._spreads[next(iter(self._spreads))]
        return list(frames)
