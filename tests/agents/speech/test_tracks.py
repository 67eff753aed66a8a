"""Several tracks, and subtitles beside them. Here a sentence is a tone, which the listener knows by pitch."""

import numpy as np
import pytest

from agents.speech import agent as speech
from agents.speech.agent import SpeechAgent
from agents.speech.repeats import Sentence, once_each
from agents.speech.windows import Heard, Word
from motion.decoding.audio import SAMPLE_RATE
from motion.subtitles.cues import Cue, Subtitles
from tests.clips import tone

BUDGET, OPENING, THANKS, SPANISH, MISHEARD = 200, 300, 400, 500, 600
SAID = {
    BUDGET: "The budget is forty thousand dollars.",
    OPENING: "The opening will be in October.",
    THANKS: "Thank you all for coming.",
    SPANISH: "El presupuesto es de cuarenta mil.",
    MISHEARD: "A budget is 40 thousand dollars.",
}


class Listener:
    longest_pause_s = 0
    calls = 0

    def listen(self, samples):
        self.calls += 1
        hertz = round(abs(np.fft.rfft(samples)).argmax() * SAMPLE_RATE / len(samples), -2)
        language = "es" if hertz == SPANISH else "en"
        return Heard([Word(0, len(samples) / SAMPLE_RATE, f" {SAID[hertz]}", language)])


@pytest.fixture
def agent(monkeypatch):
    def voiced_spans(samples):
        voiced = samples.reshape(-1, SAMPLE_RATE).any(1)
        edges = np.flatnonzero(np.diff(voiced, prepend=False, append=False)) * SAMPLE_RATE
        return [tuple(span) for span in edges.reshape(-1, 2).tolist()]

    monkeypatch.setattr(speech, "voiced_spans", voiced_spans)
    monkeypatch.setattr(speech, "LocalWhisper", lambda _: Listener())
    return SpeechAgent("whisper")


def track(*sentences):
    """Each (start_s, pitch) lasts 3 s."""
    samples = np.zeros(20 * SAMPLE_RATE, np.float32)
    for start_s, hertz in sentences:
        samples[start_s * SAMPLE_RATE :][: 3 * SAMPLE_RATE] = tone(3, hertz)
    return samples


def heard(agent, tracks, cues=(), translated=False):
    subtitles = Subtitles([Cue(100 + a, 100 + b, text) for a, b, text in cues], translated)
    pitches = {text: hertz for hertz, text in SAID.items()}
    return [(c.start_s - 100, pitches[c.text]) for c in agent.transcribe(np.array(tracks), 100, subtitles)]


@pytest.mark.parametrize("second_s", [1, 10])
def test_each_microphone_is_heard_even_while_another_speaks(agent, second_s):
    tracks = [track((1, BUDGET)), track((second_s, OPENING)) / 9]
    assert heard(agent, tracks) == [(1, BUDGET), (second_s, OPENING)]


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
def test_a_mix_is_not_doubled_and_a_copy_is_not_even_heard(agent, order):
    one, other = track((1, BUDGET)), track((10, OPENING))
    assert heard(agent, np.array([one, other, (one + other) / 2])[list(order)]) == [
        (1, BUDGET),
        (10, OPENING),
    ]
    assert agent._listener.calls == 2


def test_a_voice_that_carries_is_taken_from_its_own_microphone(agent):
    far = track((1, MISHEARD)) / 10 + track((10, OPENING))
    assert heard(agent, [far, track((1, BUDGET))]) == [(1, BUDGET), (10, OPENING)]


@pytest.mark.parametrize(("rate_hz", "expected"), [(2, [(10, OPENING)]), (3, [(2, THANKS), (10, OPENING)])])
def test_a_faint_voice_is_passed_over_only_if_it_keeps_step_with_a_loud_one(agent, rate_hz, expected):
    def syllables(hertz):
        return 1.1 + np.sin(2 * np.pi * hertz * np.arange(20 * SAMPLE_RATE) / SAMPLE_RATE)

    near = track((2, BUDGET)) * syllables(2)
    far = track((2, THANKS)) * syllables(rate_hz) / 30 + track((10, OPENING))
    assert heard(agent, [near, far]) == [(2, BUDGET), *expected]


def test_a_reply_that_runs_on_from_a_neighbours_words_is_kept():
    def sentence(text, loudness):
        words = [Word(n, n + 1, f" {word}") for n, word in enumerate(text.split())]
        return Sentence(Cue(0, len(words), text), words, loudness)

    tracks = [[sentence(f"{SAID[BUDGET]} not a cent", 1)], [sentence(SAID[BUDGET], 2)]]
    assert once_each(tracks, []) == [Cue(0, 6, SAID[BUDGET]), Cue(6, 9, "not a cent")]


def test_what_is_said_again_later_is_kept(agent):
    assert heard(agent, [track((1, THANKS)), track((10, THANKS))]) == [(1, THANKS), (10, THANKS)]


def test_an_unmarked_dub_is_dropped_but_a_reply_in_another_language_is_not(agent):
    assert heard(agent, [track((1, BUDGET)), 2 * track((2, SPANISH))]) == [(1, BUDGET)]
    assert heard(agent, [track((1, BUDGET)), track((5, SPANISH))]) == [(1, BUDGET), (5, SPANISH)]


TALK = track((1, BUDGET), (6, OPENING), (15, THANKS))


def test_partial_subtitles_leave_the_rest_to_be_heard(agent):
    assert heard(agent, [TALK], [(1.5, 4, SAID[BUDGET]), (6, 8.5, SAID[OPENING])]) == [(15, THANKS)]
    assert agent._listener.calls == 2


@pytest.mark.parametrize(
    ("cues", "translated"),
    [
        ([(0, 20, "Chapter one")], True),
        ([(1, 4, "[speaking a foreign language]")], True),
        ([(0, 20, "Viewer 12 wrote: greetings from Norway, what a lovely stream this is")], False),
    ],
)
def test_text_that_is_not_the_speech_does_not_stand_for_it(agent, cues, translated):
    assert heard(agent, [TALK], cues, translated) == [(1, BUDGET), (6, OPENING), (15, THANKS)]


def test_a_marked_translation_stands_for_the_speech_under_it(agent):
    assert heard(agent, [TALK], [(1, 4, SAID[SPANISH])], True) == [(6, OPENING), (15, THANKS)]


def test_subtitles_of_one_microphone_do_not_silence_another(agent):
    tracks = [track((1, BUDGET)), track((1, OPENING))]
    assert heard(agent, tracks, [(1, 4, SAID[BUDGET])]) == [(1, OPENING)]
