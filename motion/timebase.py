"""How an editor counts a file's frames: their rate, their number and the timecode of the first."""

from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av

from motion.decoding.container import open_media
from motion.decoding.packets import open_packets
from motion.records import MediaInfo

NTSC_RATES = [Fraction(whole * 1000, 1001) for whole in (24, 30, 48, 60, 120)]
_STAMP_S = 0.001  # Matroska and FLV round times to this
_SOUND_OVERHANG_S = 1.0


@dataclass(frozen=True)
class Timebase:
    rate: Fraction | None  # frames a second; None for sound alone
    length_s: float
    timecode: str | None
    channels: int  # of the main sound; 0 without any
    sample_rate_hz: int


def read_timebase(path: str | Path, info: MediaInfo) -> Timebase:
    with open_media(path) as container:
        stream, sound = container.streams[info.stream_index], container.streams.best("audio")
        tags = [stream.metadata, container.metadata, *(track.metadata for track in container.streams.data)]
        timecodes = (value for found in tags for name, value in found.items() if name.lower() == "timecode")
        timecode, channels, sample_rate_hz = next(timecodes, None), 0, 0
        if isinstance(sound, av.AudioStream) and sound.codec_context:
            channels, sample_rate_hz = sound.channels, sound.sample_rate
        if not isinstance(stream, av.VideoStream):
            return Timebase(None, info.duration_s, None, channels, sample_rate_hz)
        rate = frame_rate([stream.guessed_rate, stream.average_rate], info.frame_s)
    return Timebase(rate, _length_s(path, info, rate), timecode, channels, sample_rate_hz)


def frame_rate(stated: list[Fraction | None], frame_s: float) -> Fraction:
    """The first stated rate that the frames bear out. Their times alone may not tell 29.97 from 30."""
    borne_out = (rate for rate in stated if rate and abs(1 / rate - frame_s) < _STAMP_S)
    rate = next(borne_out, Fraction(1 / frame_s))
    usual = min([Fraction(round(rate)), *NTSC_RATES], key=lambda usual: abs(usual - rate))
    return usual if abs(usual - rate) < rate / 100 else rate.limit_denominator(1001) or rate


def _length_s(path: str | Path, info: MediaInfo, rate: Fraction) -> float:
    """Sound often outlasts the picture by a moment, in which an editor would find no frames."""
    from_s = max(0.0, info.duration_s - _SOUND_OVERHANG_S)
    with open_packets(path, info, info.stream_index, from_s) as (_, packets):
        last_s = max((time_s for time_s, packet in packets if not packet.is_discard), default=0.0)
    return min(info.duration_s, last_s + 1 / rate) if last_s >= from_s else info.duration_s
