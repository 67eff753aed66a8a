"""A file's sound as 16 kHz mono tracks on the video's time axis."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import cast

import av
import numpy as np
from numpy.typing import NDArray

from motion.decoding.container import open_media
from motion.decoding.downmix import to_mono
from motion.decoding.packets import Timed, open_packets
from motion.decoding.tracks import MAX_SOUND_TRACKS, sound_tracks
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
# Where a recorder gives each microphone a channel, one of them passes for the subwoofer's.
_EVERY_CHANNEL = {"lfe_mix_level": "0.5"}


def read_audio(path: Path, info: MediaInfo, start_s: float, end_s: float) -> Samples:
    """[start_s, end_s) in a row for each track, the main one first. What is missing or damaged is silence."""
    with open_media(path) as container:
        indices = [track.index for track in sound_tracks(container)[:MAX_SOUND_TRACKS]]
    tracks = np.zeros((max(1, len(indices)), max(0, round((end_s - start_s) * SAMPLE_RATE))), np.float32)
    for row, index in enumerate(indices):
        channels = np.zeros((2, tracks.shape[1]), np.float32)
        with open_packets(path, info, index, start_s - PREROLL_S) as (_, packets):
            for time_s, piece in _resample(_decode(packets, end_s + PREROLL_S)):
                at = round((time_s - start_s) * SAMPLE_RATE)
                low, high = max(at, 0), min(at + len(piece), tracks.shape[1])
                if low < high:
                    channels[:, low:high] = piece[low - at : high - at].T
        tracks[row] = to_mono(*channels)
    return tracks


def quiet_point(path: Path, info: MediaInfo, near_s: float) -> float:
    """The quietest moment within 5 s of `near_s`, where a cut splits no word. The file's ends stay put."""
    if not 0 < near_s < info.duration_s:
        return min(max(near_s, 0.0), info.duration_s)
    start_s = max(0.0, near_s - QUIET_REACH_S)
    power = np.square(read_audio(path, info, start_s, min(info.duration_s, near_s + QUIET_REACH_S))).sum(0)
    step, steps = round(QUIET_STEP_S * SAMPLE_RATE), round(QUIET_LENGTH_S / QUIET_STEP_S)
    energy = power[: len(power) // step * step].reshape(-1, step).sum(axis=1)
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
    """Timed pieces of stereo sound. A gap or a change of format starts a new run with its own resampler."""
    resampler, run_format = _resampler(1), None
    read_s = written_s = 0.0
    for time_s, frame in frames:
        frame_format = (frame.format.name, frame.layout.name, frame.sample_rate)
        if frame_format != run_format or abs(time_s - read_s) > GAP_S:
            yield written_s, _stereo(resampler, None)
            resampler = _resampler(frame.layout.nb_channels)
            run_format, read_s, written_s = frame_format, time_s, time_s
        frame.pts = None
        piece = _stereo(resampler, frame)
        yield written_s, piece
        read_s += frame.samples / frame.sample_rate
        written_s += len(piece) / SAMPLE_RATE
    yield written_s, _stereo(resampler, None)


def _resampler(channels: int) -> av.AudioResampler:
    # FFmpeg keeps a downmix within range only for whole-number samples.
    return av.AudioResampler(
        "s32", "mono" if channels == 1 else "stereo", SAMPLE_RATE, options=_EVERY_CHANNEL
    )


def _stereo(resampler: av.AudioResampler, frame: av.AudioFrame | None) -> Samples:
    pieces = [
        np.broadcast_to(piece.to_ndarray().reshape(piece.samples, -1), (piece.samples, 2))
        for piece in resampler.resample(frame)
    ]
    return np.concatenate([np.zeros((0, 2), np.float32), *pieces], dtype=np.float32) / np.float32(2**31)
