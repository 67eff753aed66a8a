"""A file's sound as 16 kHz mono samples on the video's time axis."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import cast

import av
import numpy as np
from numpy.typing import NDArray

from motion.decoding.container import open_media
from motion.decoding.packets import Timed, open_packets
from motion.records import MediaInfo

Samples = NDArray[np.float32]

SAMPLE_RATE = 16_000
# Decoders and resamplers need a run-up on each side.
PREROLL_S = 1.0
# Timestamps that stray less than this from the count of samples are jitter, not a gap.
GAP_S = 0.05
QUIET_REACH_S = 5.0
QUIET_STEP_S = 0.02
QUIET_LENGTH_S = 0.3


def read_audio(path: Path, info: MediaInfo, start_s: float, end_s: float) -> Samples:
    """The main track's samples for [start_s, end_s). Whatever is missing or damaged is silence."""
    samples = np.zeros(max(0, round((end_s - start_s) * SAMPLE_RATE)), np.float32)
    with open_media(path) as container:
        track = container.streams.best("audio")
        if track is None or track.codec_context is None:
            return samples
        track_index = track.index
    with open_packets(path, info, track_index, start_s - PREROLL_S) as (_, packets):
        for time_s, piece in _resample(_decode(packets, end_s + PREROLL_S)):
            at = round((time_s - start_s) * SAMPLE_RATE)
            low, high = max(at, 0), min(at + len(piece), len(samples))
            if low < high:
                samples[low:high] = piece[low - at : high - at]
    return samples


def quiet_point(path: Path, info: MediaInfo, near_s: float) -> float:
    """The quietest moment within 5 s of `near_s`, where a cut splits no word. The file's ends stay put."""
    if not 0 < near_s < info.duration_s:
        return min(max(near_s, 0.0), info.duration_s)
    start_s = max(0.0, near_s - QUIET_REACH_S)
    samples = read_audio(path, info, start_s, min(info.duration_s, near_s + QUIET_REACH_S))
    step, steps = round(QUIET_STEP_S * SAMPLE_RATE), round(QUIET_LENGTH_S / QUIET_STEP_S)
    energy = np.square(samples[: len(samples) // step * step]).reshape(-1, step).sum(axis=1)
    if len(energy) < steps:
        return near_s
    loudness = np.convolve(energy, np.ones(steps), "valid")
    times_s = start_s + (np.arange(len(loudness)) + steps / 2) * QUIET_STEP_S
    return round(float(times_s[np.lexsort((abs(times_s - near_s), loudness))[0]]), 3)


def _decode(packets: Iterable[Timed], end_s: float) -> Iterator[tuple[float, av.AudioFrame]]:
    for time_s, packet in packets:
        if time_s >= end_s:
            return
        try:
            frames = cast("list[av.AudioFrame]", packet.decode())
        except av.FFmpegError:
            continue
        for frame in frames:
            if frame.pts is not None and packet.pts is not None:  # It differs where priming is trimmed.
                yield time_s + float((frame.pts - packet.pts) * packet.stream.time_base), frame
            else:
                yield time_s, frame


def _resample(frames: Iterable[tuple[float, av.AudioFrame]]) -> Iterator[tuple[float, Samples]]:
    """Timed pieces of mono sound. A gap or a change of format starts a new run with its own resampler."""
    resampler, run_format = _resampler(), None
    read_s = written_s = 0.0
    for time_s, frame in frames:
        frame_format = (frame.format.name, frame.layout.name, frame.sample_rate)
        if frame_format != run_format or abs(time_s - read_s) > GAP_S:
            yield written_s, _mono(resampler, None)
            resampler, run_format, read_s, written_s = _resampler(), frame_format, time_s, time_s
        frame.pts = None
        piece = _mono(resampler, frame)
        yield written_s, piece
        read_s += frame.samples / frame.sample_rate
        written_s += len(piece) / SAMPLE_RATE
    yield written_s, _mono(resampler, None)


def _resampler() -> av.AudioResampler:
    # FFmpeg keeps a downmix within range only for whole-number samples.
    return av.AudioResampler("s32", "mono", SAMPLE_RATE)


def _mono(resampler: av.AudioResampler, frame: av.AudioFrame | None) -> Samples:
    pieces = [piece.to_ndarray()[0] for piece in resampler.resample(frame)]
    return np.concatenate([np.zeros(0, np.float32), *pieces], dtype=np.float32) / np.float32(2**31)
