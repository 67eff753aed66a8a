"""Finds out what a file holds, as a player would show it."""

import dataclasses
import struct
from contextlib import suppress
from datetime import datetime
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition, Stream

from motion.chunks import choose_starts
from motion.decoding.container import open_media
from motion.decoding.packets import demux
from motion.decoding.scan import Scan, scan_packets
from motion.errors import MediaError
from motion.records import MediaInfo
from motion.times import span

MAX_DURATION_S = 48 * 3600
MAX_PIXELS = 8192 * 4352
_PACKETS_TO_TRY = 3000
_STATES_ITS_DURATION = ("mov", "matroska", "avi", "flv", "flac")
_DATE_TAGS = ("com.apple.quicktime.creationdate", "creation_time", "date_recorded")


def probe(path: str | Path) -> MediaInfo:
    """Describe a video or audio file, or raise MediaError. Reads every packet and decodes one frame."""
    with open_media(path) as container:
        stream = _main_stream(container)
        info = _describe(container, stream)
    with open_media(path) as container:
        stream = container.streams[info.stream_index]
        return _with_times(info, scan_packets(container, stream), _stated_end_s(container, stream))


def _main_stream(container: InputContainer) -> Stream:
    stills = Disposition.attached_pic | Disposition.timed_thumbnails
    pictures = [stream for stream in container.streams.video if not stream.disposition & stills]
    if not pictures:
        if sound := container.streams.best("audio"):
            return sound
        raise MediaError("The file has neither picture nor sound. Use a video or audio file.")
    readable = [stream for stream in pictures if stream.codec_context]
    if not readable:
        raise MediaError("The picture's codec is not supported. Convert the file to H.264 and try again.")
    best = max(readable, key=lambda s: (bool(s.disposition & Disposition.default), s.width * s.height))
    if best.width * best.height > MAX_PIXELS:
        raise MediaError(f"The picture is {best.width}x{best.height}, larger than 8K. Scale it down first.")
    return best


def _describe(container: InputContainer, stream: Stream) -> MediaInfo:
    """Everything but the times."""
    frame = _first_frame(container, stream)
    info = MediaInfo(
        duration_s=0.0,
        width=0,
        height=0,
        has_video=False,
        has_audio=any(sound.codec_context for sound in container.streams.audio),
        codec=stream.codec_context.codec.canonical_name,
        origin_s=0.0,
        recorded_at=_recorded_at(container),
        warnings=[],
        stream_index=stream.index,
    )
    if not isinstance(frame, av.VideoFrame) or not isinstance(stream, av.VideoStream):
        return info
    width, height = max(1, round(frame.width * (stream.sample_aspect_ratio or 1))), frame.height
    # The display matrix sends a pixel (x, y) to (a x + c y, b x + d y).
    matrix = frame.side_data.get("DISPLAYMATRIX")
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix)) if matrix else (1, 0, 0, 0, 1)
    transpose = abs(b) > abs(a)
    return dataclasses.replace(
        info,
        has_video=True,
        width=height if transpose else width,
        height=width if transpose else height,
        transpose=transpose,
        flip_x=(c if transpose else a) < 0,
        flip_y=(b if transpose else d) < 0,
    )


def _first_frame(container: InputContainer, stream: Stream) -> object:
    if isinstance(stream, av.VideoStream | av.AudioStream) and stream.codec_context:
        stream.codec_context.thread_count = 1
        for packet in chain(islice(demux(container, stream), _PACKETS_TO_TRY), [None]):
            with suppress(av.FFmpegError):
                for frame in stream.codec_context.decode(packet):
                    return frame
    raise MediaError(
        "Nothing in the file can be decoded: it is damaged, copy-protected or not really media. "
        "Check that it plays, then copy or export it again."
    )


def _recorded_at(container: InputContainer) -> str | None:
    tags = {name.lower(): value for name, value in container.metadata.items()}
    for name in _DATE_TAGS:
        with suppress(ValueError):
            moment = datetime.fromisoformat(tags.get(name, ""))
            if moment.year > 1970:  # clocks that were never set read 1904 or 1970
                return moment.isoformat()
    return None


def _stated_end_s(container: InputContainer, stream: Stream) -> float:
    """Where the header says that the file ends, or 0 where the figure would only be an estimate."""
    name = container.format.name.split(",")[0]
    if name not in _STATES_ITS_DURATION:
        return 0.0
    if name == "avi" and stream.type == "video":  # FFmpeg shortens a truncated AVI's duration to fit
        return float(stream.frames * (stream.time_base or 0))
    start = (container.start_time or 0) if name == "mov" and stream.frames else 0  # elsewhere it is included
    return (start + (container.duration or 0)) / av.time_base


def _with_times(info: MediaInfo, scan: Scan, stated_end_s: float) -> MediaInfo:
    coded_s = np.array(scan.times_s)
    if scan.keys_s:  # a recording that starts inside a GOP shows nothing before its first key frame
        coded_s = coded_s[coded_s >= scan.keys_s[0]]
    if not len(coded_s):
        raise MediaError("The file has no frames to show. Check that it plays, then export it again.")
    origin_s = float(coded_s.min())
    duration_s = round(scan.end_s - origin_s, 6)
    if not 0 < duration_s <= MAX_DURATION_S:
        raise MediaError(
            f"The file's timestamps span {duration_s / 3600:.1f} hours; the limit is "
            f"{MAX_DURATION_S // 3600}. Split it, or export it again if that length is wrong."
        )
    gaps_s = [[round(start_s - origin_s, 6), round(end_s - origin_s, 6)] for start_s, end_s in scan.gaps_s]
    warnings = []
    if stated_end_s - scan.file_end_s > 0.5:
        missing = span(duration_s, stated_end_s - origin_s)
        warnings.append(f"The file ends early: the part {missing} is missing.")
    info = dataclasses.replace(info, origin_s=origin_s, duration_s=duration_s, warnings=warnings)
    if not info.has_video:
        return info
    times_s = np.unique((coded_s - origin_s).round(6))
    keys_s = np.unique((np.array(scan.keys_s) - origin_s).round(6))
    anchors_s = np.unique(np.maximum.accumulate(coded_s))
    return dataclasses.replace(
        info,
        frame_s=float(np.median(np.diff(times_s))) if len(times_s) > 1 else duration_s,
        longest_frame_s=float(np.diff(times_s, append=duration_s).max()),
        anchor_gap_s=float(np.median(np.diff(anchors_s))) if len(anchors_s) > 1 else duration_s,
        longest_gop_s=float(np.diff(keys_s, prepend=0.0, append=times_s[-1]).max()),
        chunk_starts_s=choose_starts(times_s, keys_s),
        gaps_s=gaps_s,
        seek_points=[[round(time_s - origin_s, 6), at, shift_s] for time_s, at, shift_s in scan.seek_points],
    )
