"""Finds where the language changes inside a window. Whisper would keep one language and skip the other."""

from collections.abc import Sequence

import numpy as np

from motion.decoding.audio import SAMPLE_RATE, Samples

# The language is judged for a slice of this length, at each stride.
SLICE_S, STRIDE_S = 3.0, 1.5
# In nats. One slice can gain no more than 3.9, so it takes two to make an aside in another language.
CHANGE_COST, LEAST_PROBABILITY = 3.0, 0.02
_REACH, _PAUSE = round(1.3 * SAMPLE_RATE), SAMPLE_RATE // 5


def language_cuts(samples: Samples, slices: Sequence[Sequence[tuple[str, float]]]) -> list[int]:
    """The samples at which to cut, given each slice's probabilities of the languages."""
    cuts = [0]
    for index in _changes(slices):
        near = round(((index - 0.5) * STRIDE_S + SLICE_S / 2) * SAMPLE_RATE)
        low = max(near - _REACH, cuts[-1] + _PAUSE)
        energy = np.cumsum(np.square(samples[low : near + _REACH], dtype=float))
        cuts.append(low + int(np.argmin(energy[_PAUSE:] - energy[:-_PAUSE])) + _PAUSE // 2)
    return cuts[1:]


def _changes(slices: Sequence[Sequence[tuple[str, float]]]) -> list[int]:
    """The slices that begin another language, on the likeliest path through them."""
    paths: dict[str, tuple[float, list[int]]] = {}
    for index, probabilities in enumerate(slices):
        cost, changes = min(paths.values(), default=(0.0, []))
        changed = (cost + CHANGE_COST, [*changes, index]) if paths else (0.0, [])
        for language, probability in probabilities:
            cost, changes = min(paths.get(language, changed), changed)
            paths[language] = (cost - np.log(probability + LEAST_PROBABILITY), changes)
    return min(paths.values(), default=(0.0, []))[1]
