"""Stand-ins for the models. Video, the catalog, ChromaDB and DBOS stay real."""

import asyncio
import base64
import io
import json
import math
import re
import zlib

import httpx2
import numpy as np
from PIL import Image

from services.wiring.runtime import Models

COLOURS = {"red": (200, 30, 30), "green": (30, 200, 30), "blue": (30, 30, 200), "yellow": (200, 200, 30)}


def colour_of(jpeg):
    """The colour of `COLOURS` that a picture's mean is near, or None."""
    mean = np.asarray(Image.open(io.BytesIO(jpeg)).convert("RGB")).mean(axis=(0, 1))
    return next((name for name, rgb in COLOURS.items() if np.abs(mean - rgb).max() < 60), None)


def _unit(rows):
    rows = np.asarray(rows, np.float32)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


class ColourEmbedder:
    """A picture matches a text that names its colour."""

    def __init__(self, name="colours"):
        self.name = name

    def load(self):
        pass

    def embed_pictures(self, jpegs):
        return _unit(
            [[*(colour == name for name in COLOURS), not colour, 0] for colour in map(colour_of, jpegs)]
        )

    def embed_texts(self, texts):
        return _unit([[*(name in text.lower() for name in COLOURS), 0, 0.3] for text in texts])

    def match_probability(self, cosines):
        return (1 / (1 + np.exp(16 - 30 * np.asarray(cosines)))).astype(np.float32)


class WordEmbedder:
    """Texts are alike if they share words."""

    name = "words"

    def load(self):
        pass

    def embed(self, texts):
        rows = np.full((len(texts), 256), 1e-3)
        for row, text in zip(rows, texts, strict=True):
            for word in re.findall(r"\w+", text.lower()):
                row[zlib.crc32(word.encode()) % 256] += 1
        return _unit(rows)


class Silent:
    def transcribe(self, samples, offset_s, subtitles):
        return []

    def attribute(self, samples, offset_s, cues, known):
        return cues, []

    def text_bands(self, thumbnail):
        return []

    def read(self, frames):
        return ("" for _ in frames)


class ScriptedEndpoint:
    """An OpenAI-compatible server that can tell colours. `script(body)` may give another reply."""

    def __init__(self, model="scripted-500M", owned_by="vllm", latency_s=0.0, loras=()):
        self.model, self.owned_by, self.latency_s = model, owned_by, latency_s
        self.loras = [{"id": name, "parent": model} for name in loras]
        self.script = lambda body: None
        self.requests = []
        self.transport = httpx2.MockTransport(self.handle)

    async def handle(self, request):
        if request.url.path.endswith("/models"):
            return httpx2.Response(
                200, json={"data": [{"id": self.model, "owned_by": self.owned_by}, *self.loras]}
            )
        body = json.loads(request.content)
        self.requests.append(body)
        await asyncio.sleep(self.latency_s)
        reply = self.script(body)
        if isinstance(reply, httpx2.Response):
            return reply
        return respond(body, default_reply(body) if reply is None else reply)


def parts_of(body):
    """The last message's text, and its pictures' colours."""
    content = body["messages"][-1]["content"]
    if isinstance(content, str):
        return content, []
    urls = [part["image_url"]["url"] for part in content if part["type"] == "image_url"]
    return content[-1]["text"], [colour_of(base64.b64decode(url.partition(",")[2])) for url in urls]


def default_reply(body):
    text, seen = parts_of(body)
    notes, _, question = text.rpartition("Question:")
    seen = [colour for colour in seen if colour] if seen else [name for name in COLOURS if name in notes]
    if "Yes or No" in text:
        return "Yes" if any(colour in question for colour in seen) else "No"
    if options := re.findall(r"^([A-T])\. (.*)$", text, re.MULTILINE):
        known = (letter for letter, option in options if option in seen or option.lower() in notes.lower())
        return next(known, "A")
    if len(body["messages"]) > 1:  # worked examples: a rewrite, for which the text itself will do
        return text
    return f"A {seen[0]} scene." if seen else "A plain scene."


def respond(body, text):
    usage = {"prompt_tokens": 100, "completion_tokens": 5}
    if body.get("stream"):
        chunks = [{"choices": [{"delta": {"content": word}}]} for word in re.findall(r"\s*\S+", text)]
        chunks.append({"choices": [{"delta": {}, "finish_reason": "stop"}], "usage": usage})
        events = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"
        return httpx2.Response(200, text=events, headers={"content-type": "text/event-stream"})
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    if body.get("logprobs"):
        other = {"Yes": "No", "No": "Yes", "A": "B"}.get(text, "A")
        top = [{"token": text, "logprob": math.log(0.95)}, {"token": other, "logprob": math.log(0.05)}]
        choice["logprobs"] = {"content": [top[0] | {"top_logprobs": top}]}
    return httpx2.Response(200, json={"choices": [choice], "usage": usage})


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


def fake_models(endpoint):
    return Models(ColourEmbedder(), WordEmbedder(), Silent(), Silent(), endpoint.transport)
