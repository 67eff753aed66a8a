"""Decodes the picture from any time onward, and notes what is damaged."""

import heapq
import math
from collections import deque
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import cast

import av
from av.video.codeccontext import VideoCodecContext

from motion.chunks import require_picture
from motion.decoding.packets import DECODE_ORDER_FORMATS, Timed, open_packets
from motion.records import MediaInfo

_SKIPPING_CODECS = {"h264", "mpeg1video", "mpeg2video", "mpeg4"}
_LONGEST_B_RUN = 16
_SHORTEST_LOSS_S = 0.5


@dataclass(frozen=True)
class Shown:
    """A decoded frame and the time at which a player shows it."""

    time_s: float
    frame: av.VideoFrame
    pixel_aspect: float


class Decoder:
    """One pass over the picture. On one thread, because frame threads make vectors vary between runs."""

    def __init__(self, path: str | Path, info: MediaInfo, options: dict[str, str] | None = None) -> None:
        require_picture(info)
        self.skip_before_s = float("-inf")  # frames that nothing refers to are not decoded before this time
        self.skip_gap_s = 0.0  # nor at any time, between two decoded frames that are at most this far apart
        self.damaged_s: list[float] = []  # frames that failed or were patched up
        self.missing_s: list[tuple[float, float]] = []  # ranges whose packets gave no frames
        self._skipped_s: deque[float] = deque(maxlen=1024)
        self._kept_s: deque[float] = deque(maxlen=_LONGEST_B_RUN)
        self._path, self._info, self._options = path, info, options or {}
        self._pending_s: list[float] = []  # a heap of the packets that have given no frame yet
        self._shown_until_s: float | None = None

    def frames(self, start_s: float) -> Generator[Shown, None, None]:
        """Frames in the order shown, from the last key frame at or before `start_s`."""
        with open_packets(self._path, self._info, self._info.stream_index, start_s) as (stream, packets):
            codec = cast(VideoCodecContext, stream.codec_context)
            codec.thread_count = 1
            codec.options = dict(self._options)
            first_size = (codec.width, codec.height)
            first_aspect = cast(av.VideoStream, stream).sample_aspect_ratio
            unstamped = stream.container.format.name in DECODE_ORDER_FORMATS
            last_s = float("-inf")
            for frame in self._decode(codec, packets, _can_skip(self._info, codec) and not unstamped):
                time_s = self._time_s(frame, unstamped)
                if time_s > last_s and time_s > -1e-4:
                    last_s = time_s
                    resized = (frame.width, frame.height) != first_size
                    aspect = codec.sample_aspect_ratio if resized else first_aspect
                    yield Shown(max(time_s, 0.0), frame, float(aspect or 1))
            if self._pending_s:
                self._note_loss(max(self._pending_s) + self._info.frame_s, len(self._pending_s))

    def skipped_between(self, start_s: float, end_s: float) -> list[float]:
        """The times of the frames that were left out between two recent ones."""
        times_s = [time_s for time_s in self._skipped_s if start_s < time_s < end_s]
        return times_s if len(times_s) <= _LONGEST_B_RUN else []

    def _decode(
        self, codec: VideoCodecContext, packets: Iterator[Timed], can_skip: bool
    ) -> Iterator[av.VideoFrame]:
        for time_s, packet in chain(packets, [(0.0, None)]):
            if packet is not None:
                packet.pts, packet.dts = round(time_s * 1e6), None
                heapq.heappush(self._pending_s, time_s)
                if self._shown_until_s is None:
                    self._shown_until_s = max(time_s, 0.0)
                if can_skip:
                    codec.skip_frame = "NONREF" if self._is_spare(time_s) else "DEFAULT"
            try:
                yield from codec.decode(packet)
            except av.FFmpegError:
                if packet is not None:
                    self.damaged_s.append(time_s)

    def _is_spare(self, time_s: float) -> bool:
        """A B-frame's packet comes after those of the frames on both sides of it."""
        before_s = max((kept_s for kept_s in self._kept_s if kept_s < time_s), default=-math.inf)
        after_s = min((kept_s for kept_s in self._kept_s if kept_s > time_s), default=math.inf)
        if time_s < self.skip_before_s or after_s - before_s <= self.skip_gap_s:
            return True
        self._kept_s.append(time_s)
        return False

    def _time_s(self, frame: av.VideoFrame, unstamped: bool) -> float:
        """Without stamps, frames take the packets' times in order, and key frames correct any drift."""
        pending_s = self._pending_s
        if frame.pts is not None and (frame.key_frame or not unstamped):
            time_s = frame.pts / 1e6
        else:
            time_s = pending_s[0] if pending_s else self._shown_until_s or 0.0
        dropped = 0
        while pending_s and pending_s[0] < time_s - 1e-7:
            self._skipped_s.append(heapq.heappop(pending_s))
            dropped += 1
        if pending_s and (unstamped or pending_s[0] < time_s + 1e-7):
            time_s = heapq.heappop(pending_s)
        self._note_loss(time_s, dropped)
        self._shown_until_s = time_s + self._info.frame_s
        if frame.is_corrupt:
            self.damaged_s.append(time_s)
        return time_s

    def _note_loss(self, end_s: float, dropped: int) -> None:
        start_s = max(self._shown_until_s or 0.0, 0.0)
        failed = bool(self.damaged_s) and self.damaged_s[-1] >= start_s
        if end_s - start_s > _SHORTEST_LOSS_S and dropped > (0 if failed else _LONGEST_B_RUN):
            self.missing_s.append((round(start_s, 6), round(end_s, 6)))


def _can_skip(info: MediaInfo, codec: VideoCodecContext) -> bool:
    """In HEVC, a frame marked as unreferenced may serve a higher temporal layer, so there must be none."""
    if info.codec != "hevc":
        return info.codec in _SKIPPING_CODECS
    record = codec.extradata or b""  # an HEVCDecoderConfigurationRecord starts with its version, 1
    return len(record) > 21 and record[0] == 1 and (record[21] >> 3) & 7 == 1
