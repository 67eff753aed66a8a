"""Finds the voice in a recording and packs it into Whisper's windows, which cost the same however full."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

import memory.embedding.runtime  # noqa: F401  (switches ONNX Runtime's telemetry off)
from motion.decoding.audio import SAMPLE_RATE, Samples

Span = tuple[int, int]  # a range of samples

WINDOW_S = 30
# Quiet recordings are raised to this peak for the voice detector, but no further than hiss allows.
TARGET_PEAK, MAX_GAIN = 0.5, 30.0
SILENT_PEAK = 1e-4
SHORTEST_WORD_S = 0.02
# A word's start is timed less well than its end, because the pause before it is counted in.
WORD_TAIL_S = 0.15
NO_SPEECH_PROBABILITY, MIN_MEAN_LOGPROB, MIN_LANGUAGE_PROBABILITY = 0.5, -1.0, 0.5


@dataclass(frozen=True)
class Word:
    """`text` starts with a space where its language has them."""

    start_s: float
    end_s: float
    text: str
    language: str | None = None


@dataclass(frozen=True)
class Heard:
    words: list[Word]
    complete: bool = True


@dataclass(frozen=True)
class Window:
    """Spans of a recording, played one straight after another."""

    spans: tuple[Span, ...]

    def cut(self, samples: Samples) -> Samples:
        return np.concatenate([samples[start:end] for start, end in self.spans])

    def halves(self) -> list["Window"]:
        """Split at the pause nearest the middle, or at the middle itself if there is no pause."""
        if len(self.spans) == 1:
            [(start, end)] = self.spans
            return [Window(((start, (start + end) // 2),)), Window((((start + end) // 2, end),))]
        ends_s = self._ends_s()
        count = 1 + int(np.abs(ends_s[:-1] - ends_s[-1] / 2).argmin())
        return [Window(self.spans[:count]), Window(self.spans[count:])]

    def restore(self, word: Word) -> Word:
        """Move a word from the window's time to the recording's, inside the one span where it was said."""
        anchor_s = max((word.start_s + word.end_s) / 2, word.end_s - WORD_TAIL_S)
        ends_s = self._ends_s()
        index = min(int(np.searchsorted(ends_s, anchor_s)), len(self.spans) - 1)
        low_s, high_s = (edge / SAMPLE_RATE for edge in self.spans[index])
        shift_s = high_s - float(ends_s[index])
        start_s = min(max(word.start_s + shift_s, low_s), high_s - SHORTEST_WORD_S)
        end_s = min(max(word.end_s + shift_s, start_s + SHORTEST_WORD_S), high_s)
        return replace(word, start_s=start_s, end_s=end_s)

    def _ends_s(self) -> NDArray[np.float64]:
        return np.cumsum([(end - start) / SAMPLE_RATE for start, end in self.spans])


def text_of(words: Iterable[Word]) -> str:
    return " ".join("".join(word.text for word in words).split())


def voiced_spans(samples: Samples) -> list[Span]:
    """Where Silero hears a voice, in spans no longer than a window."""
    peak = float(np.abs(samples).max(initial=0))
    if peak < SILENT_PEAK:
        return []

    from faster_whisper.vad import VadOptions, get_speech_timestamps

    options = VadOptions(
        min_speech_duration_ms=150,
        max_speech_duration_s=WINDOW_S,
        min_silence_duration_ms=250,
        speech_pad_ms=250,
    )
    raised = samples * np.float32(np.clip(TARGET_PEAK / peak, 1, MAX_GAIN))
    return [(span["start"], span["end"]) for span in get_speech_timestamps(raised, options)]


def outside(span: Span, holes: Sequence[Span]) -> Iterator[Span]:
    """The parts of a span that lie in none of these sorted holes."""
    start, end = span
    for low, high in holes:
        if start < low < end:
            yield start, low
        if low < end:
            start = max(start, high)
    if start < end:
        yield start, end


def is_invented(no_speech_probability: float, mean_logprob: float, language_probability: float = 1.0) -> bool:
    """Whisper may doubt that there is speech, its own text, or the language. Any one alone is common."""
    doubts = (
        no_speech_probability > NO_SPEECH_PROBABILITY,
        mean_logprob < MIN_MEAN_LOGPROB,
        language_probability < MIN_LANGUAGE_PROBABILITY,
    )
    return sum(doubts) > 1


def pack(spans: Iterable[Span], longest_pause_s: float) -> Iterator[Window]:
    held: list[Span] = []
    for start, end in spans:
        overflows = sum(high - low for low, high in held) + end - start > WINDOW_S * SAMPLE_RATE
        if held and (overflows or start - held[-1][1] > longest_pause_s * SAMPLE_RATE):
            yield Window(tuple(held))
            held = []
        held.append((start, end))
    if held:
        yield Window(tuple(held))
