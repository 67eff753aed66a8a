"""Cuts a range out of any input as an MP4 that browsers play."""

import heapq
import math
from collections.abc import Iterator
from contextlib import closing, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, cast

import av
import numpy as np
from av.audio.codeccontext import AudioCodecContext
from av.video.frame import PictureType
from numpy.typing import NDArray

from motion.decoding.container import open_media
from motion.decoding.packets import TOLERANCE_S, open_packets
from motion.decoding.render import Renderer
from motion.decoding.tracks import MAX_SOUND_TRACKS, sound_tracks
from motion.errors import MediaError, MissingMediaError
from motion.frames import FrameReader
from motion.records import MediaInfo
from motion.times import clock

_TICK = Fraction(1, 90000)
_RATE_HZ = 48000
_WARM_UP_S = 0.3  # audio decoders need the packets just before the first one that is heard
_DRIFT_S = 0.05  # sound that is further than this from its timestamp is moved
_X264 = {"preset": "ultrafast", "crf": "23", "x264-params": "cabac=1:deblock=1:keyint=60"}
_BT709 = 1

Stereo = NDArray[np.float32]
Encoded = Iterator[tuple[float, list["av.Packet[Any]"]]]


def write_clip(
    path: str | Path,
    info: MediaInfo,
    start_s: float,
    end_s: float,
    out_path: str | Path,
    wanted: Path | None = None,
) -> None:
    """Write the range as H.264 and AAC, as displayed and at most 1080p. It is trimmed to the video.

    Removing the file `wanted` stops the work, and leaves no clip.
    """
    if not (start_s < end_s and start_s < info.duration_s and end_s > 0):
        raise MediaError(
            f"The range is empty or outside the video. Choose times from 0 to {clock(info.duration_s)}."
        )
    start_s, end_s = max(start_s, 0.0), min(end_s, info.duration_s)
    try:
        with av.open(f"file:{Path(out_path).absolute()}", "w", "mp4", {"movflags": "+faststart"}) as output:
            parts = []
            if info.has_video:
                stream = output.add_stream("libx264", options=dict(_X264))
                parts.append(_picture(path, info, start_s, end_s, _configure(stream, info)))
            if info.has_audio:
                parts.append(
                    _sound(path, info, start_s, end_s, output.add_stream("aac", _RATE_HZ, layout="stereo"))
                )
            for _, packets in heapq.merge(*parts, key=lambda part: part[0]):
                output.mux(packets)
                if wanted and not wanted.exists():
                    raise MissingMediaError("The clip is no longer wanted.")
    except BaseException:
        Path(out_path).unlink(missing_ok=True)
        raise


def _configure(stream: av.VideoStream, info: MediaInfo) -> av.VideoStream:
    scale = min(1.0, 1920 / max(info.width, info.height), 1080 / min(info.width, info.height))
    codec = stream.codec_context
    codec.width, codec.height = (2 * max(1, round(side * scale) // 2) for side in (info.width, info.height))
    codec.pix_fmt, codec.time_base, stream.time_base = "yuv420p", _TICK, _TICK
    codec.framerate = Fraction(min(max(round(1 / info.frame_s), 1), 120))
    codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
    return stream


def _picture(
    path: str | Path, info: MediaInfo, start_s: float, end_s: float, stream: av.VideoStream
) -> Encoded:
    renderer, codec = Renderer(info), stream.codec_context
    ends: dict[int | None, int] = {}  # when each frame leaves the screen, so that the last one lasts too

    def timed(packets: list["av.Packet[Any]"]) -> list["av.Packet[Any]"]:
        for packet in packets:
            packet.duration = ends.pop(packet.pts) - (packet.pts or 0)
        return packets

    with closing(FrameReader(path, info)) as reader:
        time_s = start_s
        while time_s < end_s - TOLERANCE_S or time_s == start_s:
            frame = renderer.video(reader.at(time_s), codec.width, codec.height)
            until_s = min(reader.next_s, end_s)
            frame.pts, frame.time_base = round((time_s - start_s) / _TICK), _TICK
            frame.pict_type = PictureType.NONE
            ends[frame.pts] = max(round((until_s - start_s) / _TICK), frame.pts + 1)
            yield time_s, timed(stream.encode(frame))
            time_s = until_s
    yield end_s, timed(stream.encode(None))


def _sound(
    path: str | Path, info: MediaInfo, start_s: float, end_s: float, stream: av.AudioStream
) -> Encoded:
    """Exactly the range's length of sound: all the tracks that are heard, mixed at an even power."""
    total, written = math.ceil((end_s - start_s) * _RATE_HZ), 0
    with open_media(path) as container:
        indices = [track.index for track in sound_tracks(container)[:MAX_SOUND_TRACKS]]
    tracks = [_seconds(_samples(path, info, index, start_s, end_s), start_s, total) for index in indices]
    for seconds in zip(*tracks, strict=True):
        mixed = np.nan_to_num(np.sum(seconds, axis=0) / math.sqrt(len(seconds)), posinf=0, neginf=0)
        frame = av.AudioFrame.from_ndarray(mixed.clip(-1, 1), "fltp", "stereo")
        frame.sample_rate, frame.pts, frame.time_base = _RATE_HZ, written, Fraction(1, _RATE_HZ)
        written += frame.samples
        yield start_s + written / _RATE_HZ, stream.encode(frame)
    yield end_s, stream.encode(None)


def _seconds(pieces: Iterator[tuple[float, Stereo]], start_s: float, total: int) -> Iterator[Stereo]:
    """A track's `total` samples, a second at a time, with silence wherever it has none."""
    at, piece = 0, np.zeros((2, 0), np.float32)
    for first in range(0, total, _RATE_HZ):
        second = np.zeros((2, min(_RATE_HZ, total - first)), np.float32)
        last = first + second.shape[1]
        while True:
            end = at + piece.shape[1]
            if (low := max(at, first)) < (high := min(end, last)):
                second[:, low - first : high - first] = piece[:, low - at : high - at]
            if end >= last or (following := next(pieces, None)) is None:
                break
            stamped, piece = round((following[0] - start_s) * _RATE_HZ), following[1]
            at = end if end > 0 and abs(stamped - end) < _DRIFT_S * _RATE_HZ else stamped
        yield second


def _samples(
    path: str | Path, info: MediaInfo, index: int, start_s: float, end_s: float
) -> Iterator[tuple[float, Stereo]]:
    resampler, recipe = av.AudioResampler(), None
    with open_packets(path, info, index, start_s - _WARM_UP_S) as (source, packets):
        for time_s, packet in packets:
            if time_s >= end_s:
                return
            with suppress(av.FFmpegError):  # a damaged packet becomes silence
                for frame in cast(AudioCodecContext, source.codec_context).decode(packet):
                    if recipe != (recipe := (frame.format.name, frame.layout.name, frame.sample_rate)):
                        resampler = av.AudioResampler("fltp", "stereo", _RATE_HZ)
                    frame.pts = None
                    for piece in resampler.resample(frame):
                        yield time_s, np.asarray(piece.to_ndarray(), np.float32)
                        time_s += piece.samples / _RATE_HZ
