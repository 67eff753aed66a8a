"""Finds the sound that one track has from another, so that Whisper need not hear it again."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from agents.speech.windows import Span, outside
from motion.decoding.audio import SAMPLE_RATE, Samples

_FRAME = SAMPLE_RATE // 25
_BLOCK = 10 * _FRAME
_COPY_RESIDUE, _NEGLIGIBLE = 0.05, 1e-3  # shares of a block's energy, and of the loudest block's
_FAINT = 0.125  # of the track's own loudest block
_NEARER = 3.0  # how much louder a voice is on its own microphone
_IN_STEP = 0.5  # the correlation of two loudness curves
_FEWEST_BLOCKS = 3


def own_voice(tracks: Samples, number: int, spans: Sequence[Span]) -> list[Span]:
    """A track's spans, less those that copy an earlier track and the faint voices of its neighbours.

    Beside such a voice, Whisper is apt to skip the track's own.
    """
    track = tracks[number]
    faint = sorted(
        span for index, other in enumerate(tracks) if index != number for span in _carried(track, other)
    )
    return [
        part
        for start, end in spans
        if not any(_is_copy(track[start:end], other[start:end]) for other in tracks[:number])
        for part in outside((start, end), faint)
        if part == (start, end) or part[1] - part[0] >= _BLOCK
    ]


def _is_copy(sound: Samples, original: Samples) -> bool:
    """Whether every moment of a sound is the original's, at some volume."""
    one, other = _rows(sound, _BLOCK).astype(float), _rows(original, _BLOCK).astype(float)
    energy = np.square(one).sum(1)
    explained = (one * other).sum(1) ** 2 / (np.square(other).sum(1) + 1e-12)
    return bool(np.all(energy - explained <= _COPY_RESIDUE * energy + _NEGLIGIBLE * energy.max()))


def _carried(track: Samples, other: Samples) -> Iterator[Span]:
    """Where a track is faint, and rises and falls with a louder one."""
    own, theirs = _loudness(track, _BLOCK), _loudness(other, _BLOCK)
    faint = (own < _FAINT * own.max(initial=0)) & (_NEARER * own < theirs)
    for first, last in np.flatnonzero(np.diff(faint, prepend=False, append=False)).reshape(-1, 2).tolist():
        curves = [_loudness(sound[first * _BLOCK : last * _BLOCK], _FRAME) for sound in (track, other)]
        if (
            last - first >= _FEWEST_BLOCKS
            and all(map(np.std, curves))
            and np.min(np.corrcoef(curves)) > _IN_STEP
        ):
            yield first * _BLOCK, last * _BLOCK


def _loudness(samples: Samples, length: int) -> NDArray[np.float32]:
    return np.asarray(_rows(samples, length).std(1))


def _rows(samples: Samples, length: int) -> Samples:
    return np.pad(samples, (0, -len(samples) % length)).reshape(-1, length)
