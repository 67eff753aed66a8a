import io
import json
import threading
import time
import wave
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import accumulate, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.errors import EndpointError
from agents.llm import connection
from agents.speech import agent as speech
from agents.speech import endpoint as speech_endpoint
from agents.speech.agent import SpeechAgent, hear, sentences
from agents.speech.windows import WINDOW_S, Heard, Window, Word, is_invented, pack
from motion.decoding.audio import SAMPLE_RATE
from motion.subtitles.cues import Cue
from services.settings import Settings

SECOND = SAMPLE_RATE


def silence(seconds):
    return np.zeros(seconds * SECOND, np.float32)


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.integers(SECOND // 10, WINDOW_S * SECOND), max_size=30), st.floats(-1, 31), st.floats(0, 3)
)
def test_windows_hold_every_span_and_words_return_to_one(steps, start_s, length_s):
    edges = list(accumulate(steps))
    spans = list(zip(edges[::2], edges[1::2], strict=False))
    windows = list(pack(spans, float("inf")))
    assert [span for window in windows for span in window.spans] == spans
    lengths = [sum(end - start for start, end in window.spans) for window in windows]
    assert all(length <= WINDOW_S * SECOND for length in lengths)
    assert all(first + second > WINDOW_S * SECOND for first, second in pairwise(lengths))
    for window in windows:
        word = window.restore(Word(start_s, start_s + length_s, " word"))
        assert any(low / SECOND <= word.start_s < word.end_s <= high / SECOND for low, high in window.spans)


@pytest.mark.parametrize(
    ("pieces", "expected"),
    [
        ([" It", " is", " 3.", "5", " m.", " Why?"], ["It is 3.5 m.", "Why?"]),
        ([" Go", " to", " St.", " Ives."], ["Go to St. Ives."]),
        (["会議", "です。", "はい"], ["会議です。", "はい"]),
    ],
)
def test_cues_are_sentences(pieces, expected):
    words = [Word(n, n + 1, text) for n, text in enumerate(pieces)]
    assert ["".join(word.text for word in group).strip() for group in sentences(words)] == expected


def test_unpunctuated_speech_breaks_at_pauses_and_at_length():
    words = [Word(n, n + 1, " so") for n in [*range(20), 30]]
    assert [len(group) for group in sentences(words)] == [15, 5, 1]


def test_text_is_dropped_on_two_doubts_and_kept_on_one():
    assert not any([is_invented(0.9, -0.2, 0.9), is_invented(0.1, -2, 0.9), is_invented(0.1, -0.2, 0.3)])
    assert all([is_invented(0.9, -2, 0.9), is_invented(0.1, -2, 0.3), is_invented(0.9, -0.2, 0.3)])


class Stutterer:
    """Loops on any sound that holds a click, and gives up on any longer than 20 s."""

    def listen(self, samples):
        if samples.any():
            return Heard([Word(0, 1, " again")] * 50)
        return Heard([Word(0, 1, " fine")], complete=len(samples) <= 20 * SECOND)


def test_a_loop_costs_only_its_own_span():
    samples = silence(60)
    samples[41 * SECOND] = 1
    window = Window(tuple((start * SECOND, (start + 8) * SECOND) for start in (0, 20, 40)))
    assert hear(Stutterer(), samples, window) == [Word(0, 1, " fine"), Word(20, 21, " fine")]


def test_a_window_that_was_cut_short_is_heard_again_in_halves():
    assert [word.start_s for word in hear(Stutterer(), silence(30), Window(((0, 30 * SECOND),)))] == [0, 15]


def test_silence_noise_and_music_never_reach_whisper(tmp_path):
    times = np.arange(20 * SECOND) / SECOND
    pitch = 220 * 2 ** (np.array([0, 4, 7, 12])[(times * 3).astype(int) % 4] / 12)
    tune = sum(np.sin(2 * np.pi * pitch * n * times) / n for n in (1, 2, 3)) * np.exp(-3 * (times * 3 % 1))
    noise = np.random.default_rng(0).normal(0, 0.1, len(times))
    agent = SpeechAgent(str(tmp_path))  # An empty folder: loading it would fail.
    for sound in (silence(0), silence(20), noise, 0.3 * tune):
        assert agent.transcribe(sound.astype(np.float32), 0) == []


class Transcriber(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.requests.append((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
        status, reply = self.server.reply
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        with suppress(OSError):
            while reply is None:
                self.wfile.write(b" ")
                time.sleep(0.05)
            self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(speech, "voiced_spans", lambda _: [(2 * SECOND, 6 * SECOND)])
    monkeypatch.setattr(connection, "RETRIES", 0)
    with ThreadingHTTPServer(("127.0.0.1", 0), Transcriber) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_an_endpoint_gets_only_the_voice_and_nothing_from_the_environment(server, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "ambient")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: ambient\nauthorization: Bearer ambient")
    segments = [
        {"start": 1, "end": 2, "text": "Good morning."},
        {"start": 3, "end": 4, "text": "Thanks.", "no_speech_prob": 0.9, "avg_logprob": -2},
    ]
    server.reply = 200, {"text": "Good morning. Thanks.", "segments": segments}
    assert SpeechAgent("whisper", server.url).transcribe(silence(10), 100) == [
        Cue(103, 104.25, "Good morning.")
    ]
    [(headers, body)] = server.requests
    assert "ambient" not in str(headers)
    with wave.open(io.BytesIO(body[body.index(b"RIFF") :])) as sound:
        assert (sound.getframerate(), sound.getnframes()) == (SAMPLE_RATE, 4 * SECOND)


def test_a_reply_without_times_covers_the_voiced_span(server):
    server.reply = 200, {"text": "Good morning."}
    assert SpeechAgent("whisper", server.url, "key").transcribe(silence(10), 0) == [
        Cue(2, 6.25, "Good morning.")
    ]
    assert server.requests[0][0].get_all("Authorization") == ["Bearer key"]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((401, {}), "refused the key"),
        ((404, {"error": {"message": "no such model for hunter2"}}), r"no such model for \*\*\*"),
        ((200, ["unexpected"]), "does not reply like"),
        ((200, {"status": "ok"}), "does not reply like"),
        ((200, None), "no reply in 1 s"),
    ],
)
def test_endpoint_failures_name_their_cause(server, monkeypatch, reply, cause):
    monkeypatch.setattr(speech_endpoint, "DEADLINE_S", 1)
    server.reply = reply
    with pytest.raises(EndpointError, match=cause):
        SpeechAgent("whisper", server.url, "hunter2").transcribe(silence(10), 0)


@pytest.mark.models
def test_whisper_times_sentences_that_are_a_minute_apart():
    from benchmarks.lecture.__main__ import load_voice, say

    voice, samples = load_voice(), silence(130)
    script = {
        3: "The bridge opened in March.",
        64: "It carries four hundred trains.",
        120: "Thank you for listening.",
    }
    for start_s, text in script.items():
        sound = say(voice, text)
        sound = np.interp(
            np.arange(0, len(sound), voice.config.sample_rate / SECOND), range(len(sound)), sound
        )
        samples[start_s * SECOND :][: len(sound)] = sound
    cues = SpeechAgent(Settings().speech_model).transcribe(samples, 300)
    assert [cue.start_s - 300 for cue in cues] == pytest.approx(list(script), abs=0.5)
    assert all(1 < cue.end_s - cue.start_s < 3 for cue in cues)
    assert all(word in cue.text for word, cue in zip(["March", "trains", "listening"], cues, strict=True))
