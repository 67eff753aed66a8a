"""Says who spoke each cue, from the track that it is on and from the sound of the voice."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from agents.speech.grouping import group_voices
from agents.speech.voiceprints import WIDTH, VoiceEncoder, unit
from agents.speech.windows import Span, voiced_spans
from memory.records import Voice
from motion.decoding.audio import SAMPLE_RATE, Samples
from motion.subtitles.cues import Cue

_SHORTEST = SAMPLE_RATE // 5
_SAME_SOUND = 0.5  # the correlation of a microphone with a mix that it is in
_NEARER = 3.0  # how much louder a voice is on its own microphone


def identify(
    encoder: VoiceEncoder | None, tracks: Samples, cues: Sequence[Cue], known: Sequence[Voice]
) -> tuple[list[str | None], list[Voice]]:
    """Each cue's speaker, and the voices to add to `known`. Cues are timed from the start of `tracks`."""
    voices = _voices(encoder, tracks, cues)
    indices, taken = list(voices), {voice.speaker for voice in known} | {cue.speaker for cue in cues}
    unused = (name for number in count(1) if (name := f"Speaker {number}") not in taken)
    speakers, found = [cue.speaker for cue in cues], []
    for group in sorted(group_voices(list(voices.values()), known), key=lambda group: group.rows):
        name = group.speaker or next(unused)
        for row in group.rows:
            speakers[indices[row]] = name
            found.append(replace(voices[indices[row]], speaker=name))
    return speakers, found


def _voices(encoder: VoiceEncoder | None, tracks: Samples, cues: Sequence[Cue]) -> dict[int, Voice]:
    """Those of the cues that have no speaker and some voice under them, by their index."""
    if all(cue.speaker for cue in cues) or (not encoder and len(tracks) == 1):
        return {}
    spans: dict[int, list[Span]] = {}
    heard: dict[int, tuple[Samples, frozenset[int]]] = {}
    for index, cue in enumerate(cues):
        low, high = (min(max(0, round(s * SAMPLE_RATE)), tracks.shape[1]) for s in (cue.start_s, cue.end_s))
        if cue.speaker or high - low < _SHORTEST:
            continue
        own = int(tracks[:, low:high].std(axis=1).argmax()) if cue.track is None else cue.track
        if own not in spans:
            spans[own] = voiced_spans(tracks[own])
        sound = np.concatenate([[], *(tracks[own, max(a, low) : min(b, high)] for a, b in spans[own])])
        carriers = _carriers(tracks[:, low:high], own)
        if len(sound) >= _SHORTEST and (encoder or len(carriers) == 1):
            heard[index] = sound.astype(np.float32), carriers
    sounds = [sound for sound, _ in heard.values()]
    # With no encoder all voices are alike, and only their tracks part them.
    vectors = encoder.embed(sounds) if encoder and sounds else unit(np.ones((len(sounds), WIDTH), np.float32))
    return {
        index: Voice("", carriers, len(sound) / SAMPLE_RATE, vector)
        for (index, (sound, carriers)), vector in zip(heard.items(), vectors, strict=True)
    }


def _carriers(tracks: Samples, own: int) -> frozenset[int]:
    """A voice's own track, and the mixes and copies that have it about as loud."""
    sizes = np.linalg.norm(tracks, axis=1)
    alike = np.abs(tracks @ tracks[own]) > _SAME_SOUND * sizes * sizes[own]
    return frozenset([own, *np.flatnonzero(alike & (_NEARER * sizes > sizes[own])).tolist()])
