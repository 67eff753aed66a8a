"""Finds out what a file holds, as a player would show it."""

import dataclasses
import struct
from collections.abc import Sequence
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
from motion.decoding.tracks import MAX_SOUND_TRACKS, sound_tracks
from motion.decoding.truncation import missing_end
from motion.errors import MediaError
from motion.records import MediaInfo
from motion.renditions import same_picture
from motion.times import span

MAX_DURATION_S = 48 * 3600
MAX_PIXELS = 8192 * 4352
MAX_PICTURES = 16
_SAME_LENGTH_S = 1.0
_PACKETS_TO_TRY = 3000
_DATE_TAGS = ("com.apple.quicktime.creationdate", "creation_time", "date_recorded")


def probe(path: str | Path) -> MediaInfo:
    """Describe a video's main picture, or an audio file, or raise MediaError."""
    return probe_cameras(path)[0]


def probe_cameras(path: str | Path) -> list[MediaInfo]:
    """One description for each distinct picture, the main one first, or one for a file of sound alone.

    They share one clock and one length, and each opens its own picture wherever a `MediaInfo` is taken.
    Every packet is read, and a few frames are decoded.
    """
    with open_media(path) as container:
        indices = [stream.index for stream in _candidates(container)]
        warnings = _unread_streams(container, len(indices))
    cameras = [_probe_stream(path, indices[0], None)]
    for index in indices[1:MAX_PICTURES]:
        try:
            camera = _probe_stream(path, index, cameras[0])
        except MediaError as error:
            warnings.append(f"Picture stream {index} was left out. {error}")
            continue
        is_cover = camera.frame_s == camera.duration_s  # its only frame
        if not is_cover and not any(same_picture(path, known, camera) for known in cameras):
            cameras.append(camera)
    cameras[0] = dataclasses.replace(cameras[0], warnings=cameras[0].warnings + warnings)
    duration_s = max(camera.duration_s for camera in cameras)
    return [_lasting(camera, duration_s) for camera in cameras]


def _probe_stream(path: str | Path, index: int, main: MediaInfo | None) -> MediaInfo:
    with open_media(path) as container:
        info = _describe(container, container.streams[index])
    with open_media(path) as container:
        stream = container.streams[index]
        scan = scan_packets(container, stream)
        info = _with_times(info, scan, main)
        if missing := missing_end(container, stream, scan):
            lost = span(*(max(0.0, time_s - info.origin_s) for time_s in (missing.start_s, missing.end_s)))
            more = ", and perhaps more" if missing.at_least else ""
            info.warnings.append(f"The file ends early: the part {lost} is missing{more}.")
    return info


def _candidates(container: InputContainer) -> Sequence[Stream]:
    """The pictures, the largest default one first, or else the main sound."""
    stills = Disposition.attached_pic | Disposition.timed_thumbnails
    pictures = [stream for stream in container.streams.video if not stream.disposition & stills]
    if not pictures:
        if sound := container.streams.best("audio"):
            return [sound]
        raise MediaError("The file has neither picture nor sound. Use a video or audio file.")
    readable = [stream for stream in pictures if stream.codec_context]
    if not readable:
        raise MediaError("The picture's codec is not supported. Convert the file to H.264 and try again.")
    readable.sort(
        key=lambda s: (s.frames == 1, Disposition.default not in s.disposition, -s.width * s.height)
    )
    others = readable[1:] + [stream for stream in pictures if not stream.codec_context]
    return [readable[0], *(stream for stream in others if stream.frames != 1)]


def _unread_streams(container: InputContainer, pictures: int) -> list[str]:
    counts = [
        ("picture streams", pictures, MAX_PICTURES),
        ("sound tracks", len(sound_tracks(container)), MAX_SOUND_TRACKS),
    ]
    return [
        f"Only {most} of the file's {count} {kind} are read. Save the others as another file."
        for kind, count, most in counts
        if count > most
    ]


def _lasting(info: MediaInfo, duration_s: float) -> MediaInfo:
    """A camera that stops before another keeps its last frame, as when the sound goes on."""
    longest_frame_s = info.longest_frame_s + (duration_s - info.duration_s)
    end_s = info.duration_s if info.duration_s < duration_s - _SAME_LENGTH_S else None
    return dataclasses.replace(
        info, duration_s=duration_s, longest_frame_s=longest_frame_s, picture_end_s=end_s
    )


def _describe(container: InputContainer, stream: Stream) -> MediaInfo:
    """Everything but the times."""
    if (
        isinstance(stream, av.VideoStream)
        and stream.codec_context
        and stream.width * stream.height > MAX_PIXELS
    ):
        raise MediaError(
            f"The picture is {stream.width}x{stream.height}, larger than 8K. Scale it down first."
        )
    frame = _first_frame(container, stream)
    info = MediaInfo(
        duration_s=0.0,
        width=0,
        height=0,
        has_video=False,
        has_audio=any(sound.codec_context for sound in container.streams.audio),
        audio_tracks=min(len(sound_tracks(container)), MAX_SOUND_TRACKS),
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


def _with_times(info: MediaInfo, scan: Scan, main: MediaInfo | None) -> MediaInfo:
    coded_s = np.array(scan.times_s)
    if scan.keys_s:  # a recording that starts inside a GOP shows nothing before its first key frame
        coded_s = coded_s[coded_s >= scan.keys_s[0]]
    if not len(coded_s):
        raise MediaError("The file has no frames to show. Check that it plays, then export it again.")
    origin_s = float(coded_s.min())
    # Cameras share a clock. The programmes of a broadcast need not, and then each starts at 0.
    if main and abs(origin_s - main.origin_s) < main.duration_s and coded_s.max() >= main.origin_s:
        origin_s = main.origin_s
    duration_s = round(scan.end_s - origin_s, 6)
    if not 0 < duration_s <= MAX_DURATION_S:
        raise MediaError(
            f"The file's timestamps span {duration_s / 3600:.1f} hours; the limit is "
            f"{MAX_DURATION_S // 3600}. Split it, or export it again if that length is wrong."
        )
    gaps_s = [[round(start_s - origin_s, 6), round(end_s - origin_s, 6)] for start_s, end_s in scan.gaps_s]
    info = dataclasses.replace(info, origin_s=origin_s, duration_s=duration_s)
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
