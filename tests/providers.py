"""Mock model servers, each with the habits that its provider documents. They use no socket."""

import asyncio
import functools
import io
import json
import math

import httpx2
from PIL import Image

from agents.llm.endpoint import Endpoint, EndpointConfig
from memory.files.frames import Frame
from tests.fakes import COLOURS

THOUGHT = ["No", " need", " to", " hurry"] * 50


def synchronous(test):
    @functools.wraps(test)
    def run(*arguments, **options):
        asyncio.run(test(*arguments, **options))

    return run


def frames(count, colour="red"):
    jpeg = io.BytesIO()
    Image.new("RGB", (16, 16), COLOURS[colour]).save(jpeg, "JPEG")
    return [Frame(float(time_s), jpeg.getvalue()) for time_s in range(count)]


def error(status, message):
    return httpx2.Response(status, json={"error": {"message": message}}, headers={"retry-after-ms": "1"})


def parts(body):
    contents = (message["content"] for message in body["messages"])
    return [p for c in contents for p in (c if isinstance(c, list) else [{"type": "text", "text": c}])]


def text_of(body):
    return "".join(part.get("text", "") for part in parts(body))


def image_count(body):
    return sum(part["type"] == "image_url" for part in parts(body))


def token_count(body, frame_tokens=300):
    return len(text_of(body)) // 4 + frame_tokens * image_count(body)


def plain_reply(body):
    text = text_of(body)
    if "Yes or No" in text:
        return "Yes\nConfidence: 70" if "how sure" in text and "structured_outputs" not in body else "Yes"
    return '{"segments": [2]}' if "JSON" in text else "A red door."


class Provider:
    """A plain server that ignores what it does not know, as `transformers serve` does with logprobs.

    `queued` holds responses, or changes to a choice, for the next calls.
    """

    url, model, owner = "http://models/v1", "some-model", "somebody"
    length_fields, reasoning_field = ("max_tokens",), "reasoning"

    def __init__(self, **changes):
        self.reply, self.queued, self.requests, self.bodies = plain_reply, [], [], []
        self.listing = None
        self.transport = httpx2.MockTransport(self.handle)
        vars(self).update(changes)

    def endpoint(self, **config):
        return Endpoint(EndpointConfig(self.url, **config), self.transport)

    def entry(self):
        return {"id": self.model, "owned_by": self.owner}

    def refusal(self, body):
        return None

    def thinks(self, body):
        return False

    def alternatives(self, token):
        return None

    async def handle(self, request):
        self.requests.append(request)
        if request.url.path.endswith("/models"):
            return self.listing or httpx2.Response(200, json={"data": [self.entry()]})
        self.bodies.append(body := json.loads(request.content))
        queued = self.queued.pop(0) if self.queued else {}
        if isinstance(queued, httpx2.Response):
            return queued
        if body["model"] != self.model:
            return error(404, f"The model `{body['model']}` does not exist.")
        if refusal := self.refusal(body):
            return refusal
        choice = self.choice(body) | queued
        usage = {"prompt_tokens": token_count(body), "completion_tokens": 3}
        if not body.get("stream"):
            return httpx2.Response(200, json={"choices": [choice], "usage": usage})
        deltas = [{name: text} for name, text in choice["message"].items() if name != "content"]
        deltas += [{"content": piece} for piece in choice["message"]["content"] or ""]
        chunks = [{"choices": [{"delta": delta}]} for delta in deltas]
        chunks += [{"choices": [{"delta": {}, "finish_reason": choice["finish_reason"]}]}]
        chunks += [{"choices": [], "usage": usage}] if body.get("stream_options") else []
        events = "".join(f": keep-alive\n\ndata: {json.dumps(chunk)}\n\n" for chunk in chunks)
        return httpx2.Response(200, text=f"{events}data: [DONE]\n\n")

    def choice(self, body):
        limit = next((body[name] for name in self.length_fields if name in body), math.inf)
        text = self.reply(body)
        tokens, message, finish = text.split()[:1], {"content": text}, "stop"
        if self.thinks(body):
            message[self.reasoning_field] = "".join(THOUGHT)
            tokens = [*THOUGHT, "</think>", "\n\n", *tokens]
            if limit < len(tokens):
                tokens, message["content"], finish = tokens[:limit], None, "length"
        choice = {"message": message, "finish_reason": finish}
        if body.get("logprobs") and self.alternatives("Yes"):
            rows = [[{"token": t, "logprob": p} for t, p in self.alternatives(one).items()] for one in tokens]
            choice["logprobs"] = {"content": [row[0] | {"top_logprobs": row} for row in rows]}
        return choice


class Scoring(Provider):
    def alternatives(self, token):
        return {token: math.log(0.8), {"Yes": "No", "No": "Yes"}.get(token, "C"): math.log(0.2)}


class Vllm(Scoring):
    model, owner = "Qwen/Qwen3.5-4B", "vllm"
    context, states_context, max_images, always_thinks = 32_768, True, 999, False
    overflow = "This model's maximum context length is {} tokens. However, your prompt contains more."

    def entry(self):
        return super().entry() | ({"max_model_len": self.context} if self.states_context else {})

    def refusal(self, body):
        if image_count(body) > self.max_images:
            return error(400, f"At most {self.max_images} image(s) may be provided in one prompt.")
        return error(400, self.overflow.format(self.context)) if token_count(body) > self.context else None

    def thinks(self, body):
        return self.always_thinks or body.get("chat_template_kwargs") != {"enable_thinking": False}


class Sglang(Vllm):
    owner = "sglang"
    overflow = "The input (9000 tokens) is longer than the model's context length ({} tokens)."


class LlamaCpp(Vllm):
    model, owner, context, parameters, frame_tokens = "model.gguf", "llamacpp", 8192, 4_000_000_000, 300

    def entry(self):
        return Provider.entry(self) | {"meta": {"n_ctx": self.context, "n_params": self.parameters}}

    def refusal(self, body):
        if (tokens := token_count(body, self.frame_tokens)) > self.context:
            limit = f"exceeds the available context size ({self.context} tokens), try increasing it"
            return error(400, f"request ({tokens} tokens) {limit}")


class DeepSeek(Provider):
    url, model, owner = "https://api.deepseek.com/v1", "deepseek-flash", "deepseek"
    reasoning_field = "reasoning_content"

    def refusal(self, body):
        if (kind := body.get("response_format", {}).get("type")) == "json_schema":
            return error(400, "This response_format type is unavailable now")
        if kind and "json" not in text_of(body).lower():
            return error(400, "Prompt must contain the word 'json' to use 'response_format'")

    def thinks(self, body):
        return body.get("thinking") != {"type": "disabled"}

    def alternatives(self, token):
        return {token: 0.0, "No": -9999.0}


class OpenAI(Scoring):
    url, model, owner = "https://api.openai.com/v1", "gpt", "system"
    length_fields = ("max_completion_tokens",)
    known = "model messages stream stream_options temperature logprobs top_logprobs response_format"
    known += " reasoning_effort max_completion_tokens"

    def refusal(self, body):
        for name in body:
            if name not in self.known.split():
                hint = " Use 'max_completion_tokens' instead." * (name == "max_tokens")
                return error(400, f"Unsupported parameter: '{name}' is not supported with this model.{hint}")

    def thinks(self, body):
        return body.get("reasoning_effort") != "none"


class Ollama(Scoring):
    url, model, owner, context = "http://ollama:11434/v1", "qwen3-vl:4b", "library", 4096
    frame_tokens = 1075  # 768 by 432 pixels, enlarged to 43 by 25 tokens

    def thinks(self, body):
        return body.get("reasoning_effort") != "none"

    def choice(self, body):
        """Each part becomes a message, and the early ones are dropped to fit."""
        kept = {"messages": [{"content": [part]} for part in parts(body)]}
        while len(kept["messages"]) > 1 and token_count(kept, self.frame_tokens) > self.context:
            del kept["messages"][0]
        return super().choice(body | kept)
