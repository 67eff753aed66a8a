"""Turns sound into sentence-sized cues. Only the stretches that hold a voice reach a model."""

import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from agents.speech.coverage import split_by_cover
from agents.speech.endpoint import EndpointWhisper
from agents.speech.local import LocalWhisper
from agents.speech.overheard import own_voice
from agents.speech.repeats import Sentence, is_dub, once_each, repeats
from agents.speech.speakers import identify
from agents.speech.voiceprints import VoiceEncoder
from agents.speech.windows import Heard, Span, Window, Word, pack, text_of, voiced_spans
from memory.records import Voice
from motion.decoding.audio import SAMPLE_RATE, Samples
from motion.subtitles.cues import NO_SUBTITLES, Cue, Subtitles

PAUSE_S = 1.5
CLAUSE_PAUSE_S, CLAUSE_CUE_S = 0.7, 8.0
# Whisper ends a word a little before its sound dies away.
LINGER_S = 0.25
# A window that went wrong is heard again in halves, until it is this short.
SHORT_WINDOW_S = 10
LONGEST_CUE_S = 14.0
# Whisper's own test for text that loops: it compresses by more than this.
LOOP_RATIO = 2.4
_SENTENCE_END = re.compile(r"[.?!\u2026\u3002\uff1f\uff01\u061f\u0964][\"'\u201d\u00bb)]*$")
_CLAUSE_END = re.compile(r"[,;:\u3001\uff0c\u060c]$")
_ABBREVIATION = re.compile(r"\b(?:[A-HJ-Z]|Dr|Mrs?|Ms|Prof|St|vs|e\.g|i\.e)\.$")


class Listener(Protocol):
    longest_pause_s: float
    """Speech on the two sides of a longer pause goes into separate windows."""

    def listen(self, samples: Samples) -> Heard:
        """The words in up to 30 s of sound, timed from its start."""


class SpeechAgent:
    def __init__(self, model: str, base_url: str | None = None, api_key: str | None = None) -> None:
        self._listener: Listener = (
            EndpointWhisper(model, base_url, api_key) if base_url else LocalWhisper(model)
        )
        self._encoder = VoiceEncoder.installed()

    def transcribe(self, samples: Samples, offset_s: float, subtitles: Subtitles = NO_SUBTITLES) -> list[Cue]:
        """What is said and is not in `subtitles`, in 16 kHz sound that starts `offset_s` into its video.

        Each row of `samples` is a track. They are heard apart, as Whisper follows only one voice at a time.
        """
        tracks = np.atleast_2d(samples)
        written = replace(subtitles, cues=[_moved(cue, -offset_s) for cue in subtitles.cues])
        heard: list[list[Sentence]] = []
        for number, track in enumerate(tracks):
            spans = own_voice(tracks, number, voiced_spans(track))
            said = self._sentences(track, self._unwritten(track, spans, written))
            if not any(is_dub(said, original) for original in heard):
                heard.append(said)
        return [_moved(cue, offset_s) for cue in once_each(heard, written.cues)]

    def attribute(
        self, samples: Samples, offset_s: float, cues: Sequence[Cue], known: Sequence[Voice]
    ) -> tuple[list[Cue], list[Voice]]:
        """The cues with their speakers, and the voices to add to those `known` from earlier in the video."""
        moved = [_moved(cue, -offset_s) for cue in cues]
        speakers, voices = identify(self._encoder, np.atleast_2d(samples), moved, known)
        return [replace(cue, speaker=speaker) for cue, speaker in zip(cues, speakers, strict=True)], voices

    def _unwritten(self, track: Samples, spans: list[Span], subtitles: Subtitles) -> list[Span]:
        """The voice that subtitles do not stand for. One window is heard, to learn whether they quote it."""
        covered, bare = split_by_cover(spans, subtitles.cues)
        if not covered or subtitles.translated:
            return bare
        trial = max(pack(covered, self._listener.longest_pause_s), key=lambda window: len(window.cut(track)))
        said = [sentence.cue for sentence in self._sentences(track, trial.spans)]
        return bare if repeats(said, subtitles.cues) else spans

    def _sentences(self, track: Samples, spans: Iterable[Span]) -> list[Sentence]:
        windows = pack(spans, self._listener.longest_pause_s)
        groups = list(sentences(word for window in windows for word in hear(self._listener, track, window)))
        limits_s = [*(group[0].start_s for group in groups), len(track) / SAMPLE_RATE][1:]
        said = []
        for group, limit_s in zip(groups, limits_s, strict=True):
            start_s, end_s = group[0].start_s, max(group[-1].end_s, min(group[-1].end_s + LINGER_S, limit_s))
            loudness = float(track[int(start_s * SAMPLE_RATE) : int(end_s * SAMPLE_RATE)].std())
            said.append(Sentence(Cue(start_s, end_s, text_of(group)), group, loudness))
        return said


def hear(listener: Listener, samples: Samples, window: Window) -> list[Word]:
    """A window's words, in the recording's time. A loop costs only the few seconds that set it off."""
    sound = window.cut(samples)
    heard = listener.listen(sound)
    loops = _loops(text_of(heard.words))
    if (loops or not heard.complete) and len(sound) > SHORT_WINDOW_S * SAMPLE_RATE:
        return [word for half in window.halves() for word in hear(listener, samples, half)]
    return [] if loops else [window.restore(word) for word in heard.words]


def sentences(words: Iterable[Word]) -> Iterator[list[Word]]:
    group: list[Word] = []
    for word in words:
        if group and _breaks(group, word):
            yield group
            group = []
        group.append(word)
    if group:
        yield group


def _breaks(group: list[Word], word: Word) -> bool:
    last = group[-1]
    length_s, pause_s = last.end_s - group[0].start_s, word.start_s - last.end_s
    if pause_s > PAUSE_S or length_s > LONGEST_CUE_S:
        return True
    if word.text[0].isascii() and not word.text[0].isspace() and last.text[-1].isascii():
        return False  # Inside "3.5" or "example.org".
    if (length_s > CLAUSE_CUE_S or pause_s > CLAUSE_PAUSE_S) and _CLAUSE_END.search(last.text):
        return True
    return bool(_SENTENCE_END.search(last.text)) and not _ABBREVIATION.search(last.text)


def _moved(cue: Cue, by_s: float) -> Cue:
    return replace(cue, start_s=round(cue.start_s + by_s, 3), end_s=round(cue.end_s + by_s, 3))


def _loops(text: str) -> bool:
    data = text.encode()
    return len(data) > LOOP_RATIO * len(zlib.compress(data))
