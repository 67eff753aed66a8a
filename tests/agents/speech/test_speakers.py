"""Who spoke, and in which language. Here a voice is a tone, which the encoder knows by pitch."""

import numpy as np
import pytest

from agents.speech import speakers
from agents.speech.agent import SpeechAgent
from agents.speech.grouping import group_voices
from agents.speech.languages import language_cuts
from agents.speech.speakers import identify
from agents.speech.voiceprints import VoiceEncoder, unit
from memory.records import Voice
from motion.decoding.audio import SAMPLE_RATE
from motion.subtitles.cues import Cue
from tests.clips import tone

ANN, BO, CY = 200, 300, 400


class PitchEncoder:
    def embed(self, sounds):
        pitches = [round(abs(np.fft.rfft(s)).argmax() * SAMPLE_RATE / len(s) / 100) for s in sounds]
        return np.eye(8, dtype=np.float32)[pitches]


@pytest.fixture
def all_voiced(monkeypatch):
    monkeypatch.setattr(speakers, "voiced_spans", lambda samples: [(0, len(samples))])


def talk(*pitches):
    """Five seconds each; 0 is silence."""
    return np.concatenate([tone(5, hertz) for hertz in pitches]).astype(np.float32)


def named(encoder, tracks, known=(), written=()):
    cues = [Cue(at, at + 5, "Words.") for at in range(0, len(tracks[0]) // SAMPLE_RATE, 5)]
    cues[: len(written)] = written
    names, voices = identify(encoder, np.array(tracks), cues, known)
    return [name and name.removeprefix("Speaker ") for name in names], voices


def test_later_steps_keep_the_labels_of_earlier_ones(all_voiced):
    first, known = named(PitchEncoder(), [talk(ANN, BO, ANN)])
    second, _ = named(PitchEncoder(), [talk(CY, BO, CY, ANN)], known)
    assert (first, second) == (["1", "2", "1"], ["3", "2", "3", "1"])


def test_a_name_from_subtitles_is_kept_and_is_given_to_nobody_else(all_voiced):
    assert named(PitchEncoder(), [talk(ANN, BO)], written=[Cue(0, 5, "Hello.", "Speaker 1")])[0] == ["1", "2"]


@pytest.mark.parametrize("encoder", [PitchEncoder(), None])
def test_like_voices_on_their_own_microphones_are_two_speakers(all_voiced, encoder):
    assert named(encoder, [talk(ANN, 0, ANN), talk(0, ANN, 0)])[0] == ["1", "2", "1"]


def test_a_mix_beside_the_microphones_adds_no_speaker(all_voiced):
    ann, bo = talk(ANN, 0, ANN, 0), talk(0, BO, 0, BO)
    swell = np.repeat(np.float32([0.8, 0.8, 1.2, 1.2]), 5 * SAMPLE_RATE)
    assert named(PitchEncoder(), [(ann + bo) * swell, ann, bo])[0] == ["1", "2", "1", "2"]


def test_without_an_encoder_one_track_names_nobody(all_voiced):
    assert named(None, [talk(ANN, BO)]) == ([None, None], [])


def test_subtitles_over_silence_have_no_speaker():
    assert named(PitchEncoder(), [talk(0, 0)]) == ([None, None], [])


def voices_of(order, likeness, noise):
    """Sentences of two voices whose cosine is `likeness`."""
    random, ends = np.random.default_rng(0), np.zeros((2, 256))
    ends[0, 0], ends[1, :2] = 1, (likeness, np.sqrt(1 - likeness**2))
    vectors = unit(ends[order] + noise * unit(random.normal(size=(len(order), 256))))
    return [Voice("", frozenset([0]), 4.0, vector) for vector in vectors]


def rows_of(voices):
    return sorted(group.rows for group in group_voices(voices, []))


def test_a_noisy_voice_is_one_speaker():
    assert rows_of(voices_of([0] * 30, 1, noise=0.7)) == [tuple(range(30))]


def test_near_voices_are_two_if_they_take_turns_and_one_if_it_is_a_drift():
    assert rows_of(voices_of([0, 1] * 4, 0.86, noise=0.3)) == [(0, 2, 4, 6), (1, 3, 5, 7)]
    assert rows_of(voices_of([0] * 4 + [1] * 4, 0.86, noise=0.3)) == [tuple(range(8))]


def test_a_stray_sound_founds_no_speaker_and_joins_none():
    stray = Voice("", frozenset([0]), 2.0, np.eye(256, dtype=np.float32)[9])
    assert rows_of([*voices_of([0] * 3, 1, noise=0.3), stray]) == [(0, 1, 2)]


@pytest.mark.parametrize(
    ("spanish", "cuts_s"),
    [
        ([0, 0, 0, 0, 1, 1, 1, 1], [6.5]),
        ([0, 0, 0, 0, 1, 1, 0, 0], [6.5, 9.5]),
        ([0, 0, 0, 1, 0, 0, 0, 0], []),
        ([0.4, 0.3, 0.6, 0.7, 0.6, 0.4, 0.3, 0.4], []),
        ([], []),
    ],
)
def test_a_window_is_cut_in_the_pause_where_its_language_clearly_changes(spanish, cuts_s):
    samples = tone(14, 200).copy()
    for pause_s in (6.4, 9.4):
        samples[round(pause_s * SAMPLE_RATE) :][: SAMPLE_RATE // 5] = 0
    cuts = language_cuts(samples, [[("en", 1 - share), ("es", share)] for share in spanish])
    assert np.divide(cuts, SAMPLE_RATE) == pytest.approx(cuts_s, abs=0.05)


@pytest.mark.models
@pytest.mark.skipif(not VoiceEncoder.installed(), reason="Resemblyzer is not installed")
def test_the_real_encoder_tells_two_voices_apart_across_steps():
    from benchmarks.lecture.__main__ import load_voice, say

    voice, agent, names, known = load_voice(), SpeechAgent("unused"), [], []
    subjects = iter(["bridge", "tunnel", "library", "station", "harbour", "school"])
    for step in ([1, 0.7, 1], [0.7, 0.7, 1]):  # played slower, it is a deeper voice
        sounds = []
        for speed in step:
            sound = say(
                voice, f"The new {next(subjects)} opened in March, after four years of hard work in the rain."
            )
            times = np.arange(0, len(sound), speed * voice.config.sample_rate / SAMPLE_RATE)
            sounds.append(np.interp(times, range(len(sound)), sound).astype(np.float32))
        ends_s = np.cumsum([len(sound) / SAMPLE_RATE for sound in sounds])
        cues = [Cue(start_s, end_s, "Words.") for start_s, end_s in zip([0, *ends_s], ends_s, strict=False)]
        cues, voices = agent.attribute(np.concatenate(sounds), 0, cues, known)
        names, known = names + [cue.speaker[-1] for cue in cues], known + voices
    assert "".join(names) == "121221"
