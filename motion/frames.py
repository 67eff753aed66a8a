"""The frames that a player shows at given times."""

import math
from collections.abc import Generator, Sequence
from contextlib import closing
from pathlib import Path

from motion.decoding.decoder import Decoder, Shown
from motion.decoding.packets import TOLERANCE_S, open_packets
from motion.decoding.render import Renderer, to_jpeg
from motion.errors import MediaError
from motion.records import Box, MediaInfo
from motion.times import clock

_JPEG_QUALITY = 90


class FrameReader:
    """Finds frames at rising times, decoding onward where that is cheaper than seeking."""

    def __init__(self, path: str | Path, info: MediaInfo) -> None:
        self._path, self._info = path, info
        self._decoder = Decoder(path, info)
        self._frames: Generator[Shown, None, None] | None = None
        self._current: Shown | None = None
        self._next: Shown | None = None

    def at(self, time_s: float) -> Shown:
        """The last frame at or before `time_s`, or the first one that can be decoded."""
        if self._frames is None or self._should_seek(time_s):
            self.close()
            self._decoder = Decoder(self._path, self._info)
            self._frames = self._decoder.frames(time_s)
        self._decoder.skip_before_s = time_s - self._info.longest_frame_s - TOLERANCE_S
        if self._current is None:
            self._current, self._next = next(self._frames, None), next(self._frames, None)
        while self._next is not None and self._next.time_s <= time_s + TOLERANCE_S:
            self._current, self._next = self._next, next(self._frames, None)
        if self._current is None:
            raise MediaError(f"The picture at {clock(time_s)} is damaged. Choose another time.")
        return self._current

    @property
    def next_s(self) -> float:
        """When the frame that `at` last returned is replaced."""
        return self._next.time_s if self._next else math.inf

    def close(self) -> None:
        if self._frames is not None:
            self._frames.close()
        self._frames = self._current = self._next = None

    def _should_seek(self, time_s: float) -> bool:
        if self._current is None or time_s + TOLERANCE_S < self._current.time_s:
            return True
        if self._next is None or time_s - self._next.time_s < 8 * self._info.frame_s:
            return False
        if time_s - self._next.time_s > self._info.longest_gop_s:
            return True
        with open_packets(self._path, self._info, self._info.stream_index, time_s) as (_, packets):
            key_s, _ = next(packets, (0.0, None))
        return key_s > self._next.time_s


def read_frames(
    path: str | Path, info: MediaInfo, times_s: Sequence[float], *, max_side: int, box: Box | None = None
) -> list[bytes]:
    """JPEGs in the order asked, whole or cropped to `box`. Times outside the video give its nearest frame."""
    if max_side < 1 or not all(math.isfinite(time_s) for time_s in times_s):
        raise MediaError("Times must be finite numbers of seconds, and the size at least one pixel.")
    if box and not (0 <= box[0] < box[2] <= 1 and 0 <= box[1] < box[3] <= 1):
        raise MediaError("A box is left, top, right, bottom, as fractions from 0 to 1, and cannot be empty.")
    renderer = Renderer(info)
    with closing(FrameReader(path, info)) as reader:
        jpegs = {
            time_s: to_jpeg(
                renderer.still(reader.at(min(max(time_s, 0.0), info.duration_s)), max_side, box),
                _JPEG_QUALITY,
            )
            for time_s in sorted(set(times_s))
        }
    return [jpegs[time_s] for time_s in times_s]
