"""Whisper, or its like, behind an OpenAI-compatible transcription endpoint."""

import asyncio
import io
import re
import wave
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from agents.errors import EndpointError
from agents.llm.connection import Connection
from agents.speech.windows import Heard, Word, is_invented
from motion.decoding.audio import SAMPLE_RATE, Samples

DEADLINE_S = 180.0  # for one window, retries included
_WORD = re.compile(r"\s*[^\s\u3002\uff1f\uff01]+[\u3002\uff1f\uff01]*")


class EndpointWhisper:
    # Servers time whole phrases, so one must not be able to straddle a long pause that was cut out.
    longest_pause_s = 1.0

    def __init__(self, model: str, base_url: str, api_key: str | None) -> None:
        self._model, self._base_url, self._api_key = model, base_url, api_key

    def listen(self, samples: Samples) -> Heard:
        try:
            return asyncio.run(self._transcribe(samples))
        except EndpointError as error:
            raise type(error)(f"The speech agent failed. {error}") from None

    async def _transcribe(self, samples: Samples) -> Heard:
        connection = Connection(self._base_url, self._api_key, DEADLINE_S)
        async with connection.client as client, connection.guarded():
            reply = await client.audio.transcriptions.create(
                model=self._model,
                file=("speech.wav", _wav(samples), "audio/wav"),
                response_format="verbose_json",
                temperature=0,
            )
            words = _words(reply, len(samples) / SAMPLE_RATE)
            return Heard([replace(word, language=getattr(reply, "language", None)) for word in words])


def _wav(samples: Samples) -> bytes:
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 2, SAMPLE_RATE, len(samples), "NONE", ""))
        writer.writeframes((samples * 32767).astype("<i2").tobytes())
    return file.getvalue()


def _words(reply: Any, length_s: float) -> Iterator[Word]:
    if not reply.segments:
        yield from _spread(reply.text, 0.0, length_s)
    for segment in reply.segments or []:
        if not is_invented(segment.no_speech_prob or 0.0, segment.avg_logprob or 0.0):
            yield from _spread(segment.text, float(segment.start), min(float(segment.end), length_s))


def _spread(text: str, start_s: float, end_s: float) -> Iterator[Word]:
    """Share a phrase's time among its words by their length."""
    text = " " + " ".join(text.split())
    pace_s = (end_s - start_s) / len(text)
    for word in _WORD.finditer(text):
        yield Word(start_s + word.start() * pace_s, start_s + word.end() * pace_s, word[0])
