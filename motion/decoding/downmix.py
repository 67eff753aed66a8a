"""Folds two channels into one, without losing what they hold in opposite phase."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Samples = NDArray[np.float32]

_HOP = 256
_WINDOW = np.sin(np.pi * (np.arange(2 * _HOP) + 0.5) / (2 * _HOP)).astype(np.float32)
_NEIGHBOURHOOD = (5, 15)  # bins and hops: at 16 kHz, 150 Hz by a quarter of a second
_CANCELLING = -0.5  # a correlation below which the sum loses more than it keeps


def to_mono(left: Samples, right: Samples) -> Samples:
    """The mean, with one channel turned over at the times and pitches where the two would cancel.

    One sign for the whole would not do: a miswired microphone may share the track with sound in phase.
    """
    mean = (left + right) / 2
    if np.array_equal(left, right):
        return mean
    one, other = _spectra(left), _spectra(right)
    shared = cv2.blur((one * other.conj()).real.copy(), _NEIGHBOURHOOD)
    power = cv2.blur(np.abs(one) ** 2 + np.abs(other) ** 2, _NEIGHBOURHOOD)
    opposed = np.where(2 * shared < _CANCELLING * power, other, 0)
    halves = (np.fft.irfft(opposed) * _WINDOW).reshape(-1, 2, _HOP)
    return np.asarray(mean - (halves[:-1, 1] + halves[1:, 0]).ravel()[: len(mean)], np.float32)


def _spectra(samples: Samples) -> NDArray[np.complex64]:
    padded = np.pad(samples, (_HOP, _HOP + -len(samples) % _HOP))
    return np.asarray(np.fft.rfft(sliding_window_view(padded, 2 * _HOP)[::_HOP] * _WINDOW), np.complex64)
