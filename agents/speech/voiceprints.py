"""Turns a stretch of speech into a vector that stands for its voice, with Resemblyzer's encoder.

Only the weights are read from that package. Its code needs libraries that no longer import.
"""

import threading
from collections.abc import Sequence
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

import memory.embedding.runtime  # noqa: F401  (comes before torch)
from memory.records import Vectors
from motion.decoding.audio import SAMPLE_RATE, Samples

# What the encoder was trained on: 1.6 s of mel power, not its logarithm, from sound at about -30 dB.
FFT, HOP, BANDS, PIECE_FRAMES, LOUDNESS = 400, 160, 40, 160, 10 ** (-30 / 20)
WIDTH, LAYERS = 256, 3
VOWEL_QUANTILE, PEAK_DB = 0.7, 10
PAUSE_DB, PAUSE_FRAMES = 20, 15  # sound this far below the voice, and this far from it, is left out
BATCH = 64


class VoiceEncoder:
    def __init__(self, weights: Path) -> None:
        self._weights = weights
        self._network: Any = None
        self._loading = threading.Lock()

    @classmethod
    def installed(cls) -> "VoiceEncoder | None":
        package = find_spec("resemblyzer")
        return cls(Path(package.origin).with_name("pretrained.pt")) if package and package.origin else None

    def embed(self, sounds: Sequence[Samples]) -> Vectors:
        """A unit vector for each sound."""
        import torch

        network, sums = self._load(), np.zeros((len(sounds), WIDTH), np.float32)
        pieces = [(row, piece) for row, sound in enumerate(sounds) for piece in _pieces(_mel_power(sound))]
        for _, group in groupby(sorted(pieces, key=lambda pair: len(pair[1])), lambda pair: len(pair[1])):
            alike = list(group)
            for first in range(0, len(alike), BATCH):
                rows, batch = zip(*alike[first : first + BATCH], strict=True)
                with torch.inference_mode():
                    states, _ = network.lstm(torch.from_numpy(np.stack(batch)))
                    np.add.at(sums, list(rows), unit(network.linear(states[:, -1]).relu().numpy()))
        return unit(sums)

    def _load(self) -> Any:
        import torch

        with self._loading:
            if self._network is None:
                lstm = torch.nn.LSTM(BANDS, WIDTH, LAYERS, batch_first=True)
                network = torch.nn.ModuleDict({"lstm": lstm, "linear": torch.nn.Linear(WIDTH, WIDTH)})
                state = torch.load(self._weights, "cpu", weights_only=True)["model_state"]
                network.load_state_dict({name: state[name] for name in network.state_dict()})
                self._network = network
        return self._network


def unit(vectors: Vectors) -> Vectors:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9), np.float32)


def _mel_power(sound: Samples) -> Vectors:
    """A row for each 10 ms, less the pauses."""
    from faster_whisper.feature_extractor import FeatureExtractor
    from scipy.ndimage import maximum_filter1d

    frames = np.lib.stride_tricks.sliding_window_view(np.pad(sound, FFT // 2), FFT)[::HOP]
    power = np.square(frames).mean(axis=1)
    vowels = max(float(np.quantile(power, VOWEL_QUANTILE)), 1e-12)
    voiced = maximum_filter1d(power, PAUSE_FRAMES) >= min(vowels * 10 ** (-PAUSE_DB / 10), power.max())
    limited = (
        np.minimum(power[voiced], vowels * 10 ** (PEAK_DB / 10)) + 1e-12
    )  # a cough must not set the level
    gain = (LOUDNESS**2 / limited.mean() * limited / (power[voiced] + 1e-12))[:, None]
    spectra = np.abs(np.fft.rfft(frames[voiced] * np.hanning(FFT + 1)[:-1])) ** 2
    return np.asarray(
        gain * spectra @ FeatureExtractor.get_mel_filters(SAMPLE_RATE, FFT, BANDS).T, np.float32
    )


def _pieces(frames: Vectors) -> list[Vectors]:
    """They cover it all, and overlap by up to a half."""
    spare = max(0, len(frames) - PIECE_FRAMES)
    starts = np.linspace(0, spare, 1 + 2 * spare // PIECE_FRAMES + (0 < 2 * spare < PIECE_FRAMES), dtype=int)
    return [frames[start : start + PIECE_FRAMES] for start in starts]
