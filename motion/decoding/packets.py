"""Reads a stream's packets from any time, on the clock that a player shows."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Stream

from motion.decoding import watchdog
from motion.decoding.container import open_media
from motion.records import MediaInfo

Timed = tuple[float, "av.Packet[Any]"]

BROADCAST_FORMATS = {"mpegts", "mpeg"}  # their clocks may restart, as where recordings were joined
RAW_FORMATS = {"h264", "hevc", "obu", "m4v", "mpegvideo"}
UNINDEXED_FORMATS = BROADCAST_FORMATS | RAW_FORMATS
DECODE_ORDER_FORMATS = RAW_FORMATS | {"avi", "asf"}  # they do not store when each frame is shown
TOLERANCE_S = 0.001  # a time rounded to milliseconds still names its frame
_LONGEST_DROPOUT_S = 60.0
_MAX_HELD_BYTES = 32 << 20
_MAX_HELD_PACKETS = 500
_MUX_LEAD_S = 1.0  # how far apart in time neighbouring packets of two streams may be
_MAX_READ_ERRORS = 100


class Clock:
    """Gives each packet of one stream a time, filling in absent stamps and closing up clock restarts."""

    def __init__(self, stream: Stream, shift_s: float = 0.0, next_s: float = 0.0) -> None:
        name = stream.container.format.name
        self.shift_s = shift_s
        self._next_s = next_s
        self._tick_s = float(stream.time_base or 0)
        self._restarts = name in BROADCAST_FORMATS
        self._counted = name in RAW_FORMATS
        # FFmpeg works out the showing times of older codecs, but only guesses at these.
        self._decode_order = name in DECODE_ORDER_FORMATS and getattr(stream.codec_context, "name", "") in (
            "h264",
            "hevc",
        )
        self._last_dts_s: float | None = None
        self._usual_s = 1 / float(stream.guessed_rate or 25) if stream.type == "video" else 0.0

    def duration_s(self, packet: "av.Packet[Any]") -> float:
        return (packet.duration or 0) * self._tick_s or self._usual_s

    def time_s(self, packet: "av.Packet[Any]") -> float:
        dts, pts = packet.dts, packet.pts
        if self._restarts and dts is not None:
            dts_s = dts * self._tick_s
            if self._last_dts_s is not None and not -0.5 < dts_s - self._last_dts_s < _LONGEST_DROPOUT_S:
                self.shift_s += self._last_dts_s + self.duration_s(packet) - dts_s
            self._last_dts_s = dts_s
        stamp = dts if pts is None or (self._decode_order and dts is not None) else pts
        time_s = self._next_s if stamp is None or self._counted else stamp * self._tick_s + self.shift_s
        self._next_s = time_s + self.duration_s(packet)
        return time_s


def demux(container: InputContainer, *streams: Stream) -> Iterator["av.Packet[Any]"]:
    """Every packet that can be read, stepping over damage."""
    for _ in range(_MAX_READ_ERRORS):
        try:
            for packet in container.demux(*streams):
                watchdog.progress()
                if packet.size:
                    yield packet
            return
        except av.FFmpegError:
            continue
        except IndexError:  # PyAV's answer to a stream that first appears in the middle of the file
            return


@contextmanager
def open_packets(
    path: str | Path, info: MediaInfo, stream_index: int, start_s: float
) -> Iterator[tuple[Stream, Iterator[Timed]]]:
    """A stream and its packets with their times, from the last key frame at or before `start_s`."""
    # Containers seek by decoding time or by a sparse index, so a seek may land late: then aim earlier.
    for margin_s in (0.0, 1.0, 15.0, 240.0, float("inf")):
        with open_media(path) as container:
            stream = container.streams[stream_index]
            aim_s = start_s - margin_s
            try:
                clock = _seek(container, stream, info, aim_s)
            except av.FFmpegError:
                continue
            if container.format.name in BROADCAST_FORMATS and stream_index != info.stream_index:
                timed = _timed_by_picture(container, stream, container.streams[info.stream_index], clock)
            else:
                timed = ((round(clock.time_s(packet), 6), packet) for packet in demux(container, stream))
            held, from_key = _hold_from_key(timed, start_s)
            if from_key or aim_s <= 0:
                yield stream, chain(held, timed)
                return


def _timed_by_picture(
    container: InputContainer, stream: Stream, picture: Stream, clock: Clock
) -> Iterator[Timed]:
    """After a clock restart, take the picture's shift: a stream that closed up its own gap would drift."""
    picture_clock = Clock(picture, clock.shift_s)
    held: list[Timed] = []  # since a restart, on the file's own clock
    for packet in demux(container, stream, picture):
        if packet.stream_index == picture.index:
            stamp_s = picture_clock.time_s(packet) - picture_clock.shift_s
            if not held or not held[0][0] - _MUX_LEAD_S < stamp_s < held[-1][0] + _MUX_LEAD_S:
                continue
            clock.shift_s = picture_clock.shift_s
        else:
            shift_s = clock.shift_s
            time_s = clock.time_s(packet)
            restarted = bool(held) or clock.shift_s != shift_s
            held.append((time_s - clock.shift_s, packet))
            if restarted and len(held) < _MAX_HELD_PACKETS:
                continue
        yield from ((round(at_s + clock.shift_s, 6), waiting) for at_s, waiting in held)
        held.clear()
    yield from ((round(at_s + clock.shift_s, 6), waiting) for at_s, waiting in held)


def _seek(container: InputContainer, stream: Stream, info: MediaInfo, time_s: float) -> Clock:
    if container.format.name in UNINDEXED_FORMATS:
        # The first stamps after a jump into MPEG-PS may belong to a neighbouring frame, so jump in early.
        lead_s = info.longest_gop_s + 5 if container.format.name == "mpeg" else 0
        earlier = [point for point in info.seek_points if 0 < point[0] <= time_s - lead_s]
        if earlier:
            point_s, position, shift_s = earlier[-1]
            container.seek(int(position), unsupported_byte_offset=True)
            return Clock(stream, shift_s - info.origin_s, point_s)
    elif time_s > 0 and stream.time_base and container.format.name not in ("gif", "apng"):
        container.seek(int((time_s + TOLERANCE_S + info.origin_s) / stream.time_base), stream=stream)
    return Clock(stream, -info.origin_s, -info.origin_s)


def _hold_from_key(timed: Iterator[Timed], start_s: float) -> tuple[list[Timed], bool]:
    """Read up to `start_s`. Returns the packets since the last key frame, and whether there was one."""
    held: list[Timed] = []
    held_bytes, from_key = 0, False
    for time_s, packet in timed:
        late = time_s > start_s + TOLERANCE_S
        if packet.is_keyframe and not late:
            held, held_bytes, from_key = [], 0, True
        held.append((time_s, packet))
        held_bytes += packet.size
        if late or held_bytes > _MAX_HELD_BYTES:
            break
    return held, from_key
