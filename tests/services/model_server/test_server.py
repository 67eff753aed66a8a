"""The server as the agents meet it: a child process, called through the `openai` client."""

import io
import json
import math
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import Future
from http.client import HTTPConnection
from types import SimpleNamespace
from urllib.parse import urlsplit

import openai
import pytest
import uvicorn
from PIL import Image

from services.model_server import app, process
from services.model_server.generation import Piece
from services.model_server.process import ModelServer
from tests.tiny_models import CONTEXT_TOKENS, DEVICE, graph_cache, jpeg, save_llama, save_smolvlm, user  # noqa: F401

ENDLESS = {"structured_outputs": {"regex": "[a-z]{5000}"}}


def connect(server, **options):
    return openai.OpenAI(
        **{"base_url": server.base_url, "api_key": server.api_key, "max_retries": 0} | options
    )


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    paths = {"vlm": save_smolvlm(folder / "vlm"), "text": save_llama(folder / "text"), "broken": folder}
    return {kind: str(path) for kind, path in paths.items()}


@pytest.fixture(scope="module")
def server(models):
    server = ModelServer(list(models.values()))
    server.start()
    yield server
    server.stop()


@pytest.fixture(scope="module")
def chat(server, models):
    client = connect(server)

    def call(*parts, kind="vlm", after=(), stream=False, **options):
        options = {"temperature": 0, "max_tokens": 12} | options
        messages = [user(*parts), *after]
        return client.chat.completions.create(
            model=models[kind], messages=messages, stream=stream, extra_body=options
        )

    return call


def test_models_are_listed_and_load_on_first_use(server, models, chat):
    listed = {model.id: model.max_model_len for model in connect(server).models.list()}
    assert listed == {models["vlm"]: CONTEXT_TOKENS, models["text"]: CONTEXT_TOKENS, models["broken"]: None}
    assert chat(jpeg(0), "Hi", unknown_field=1).usage.prompt_tokens > 16
    with pytest.raises(openai.InternalServerError, match="failed to load"):
        chat("Hi", kind="broken")
    wait_until(lambda: server.status()[2]["state"] == "failed")
    assert [entry["state"] for entry in server.status()[::2]] == ["ready", "failed"]


def test_a_stream_equals_the_whole_reply(chat):
    whole = chat("Hi", max_tokens=30, **ENDLESS)
    *chunks, last = chat("Hi", max_tokens=30, stream=True, stream_options={"include_usage": True}, **ENDLESS)
    assert "".join(chunk.choices[0].delta.content for chunk in chunks) == whole.choices[0].message.content
    assert chunks[-1].choices[0].finish_reason == whole.choices[0].finish_reason == "length"
    assert last.usage.completion_tokens == whole.usage.completion_tokens == 30


def test_logprobs_follow_the_choice_mask(chat):
    choice = chat(
        "Hi", logprobs=True, top_logprobs=20, structured_outputs={"choice": ["A", "B", "C"]}
    ).choices[0]
    top = choice.logprobs.content[0].top_logprobs
    assert sorted(entry.token for entry in top) == ["A", "B", "C"]
    assert sum(math.exp(entry.logprob) for entry in top) == pytest.approx(1)
    assert (choice.message.content, choice.finish_reason) == (top[0].token, "stop")


def test_json_follows_its_schema_at_any_temperature(chat):
    fields = {"seen": {"type": "boolean"}, "count": {"type": "integer", "minimum": 0, "maximum": 99}}
    schema = {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
    form = {"type": "json_schema", "json_schema": {"name": "look", "schema": schema}}
    replies = [chat("Hi", kind="text", response_format=form, temperature=2, max_tokens=60) for _ in range(12)]
    texts = {reply.choices[0].message.content for reply in replies}
    assert len(texts) > 1 and all(list(json.loads(text)) == ["seen", "count"] for text in texts)
    assert {reply.choices[0].finish_reason for reply in replies} == {"stop"}


def test_stop_texts_and_prefill(chat):
    choice = chat("Hi", stop=["END"], structured_outputs={"regex": "[a-z]{3}END[a-z]+"}).choices[0]
    assert re.fullmatch("[a-z]{3}", choice.message.content) and choice.finish_reason == "stop"
    begun = chat("Hi", after=[{"role": "assistant", "content": "It is"}], continue_final_message=True)
    assert begun.usage.prompt_tokens == chat("Hi").usage.prompt_tokens + len("It is")


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("parts", "options", "cause"),
    [
        (["x" * CONTEXT_TOKENS], {}, "maximum context length"),
        (["x" * 2_000_000], {}, "maximum context length"),
        ([jpeg(0)] * 60, {}, "maximum context length"),
        ([jpeg(0)], {"kind": "text"}, "reads text only"),
        ([b"no picture"], {}, "could not be decoded"),
        (
            [],
            {
                "messages": [
                    {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "a.jpg"}}]}
                ]
            },
            "data URI",
        ),
        (["Hi"], {"top_logprobs": 21}, "top_logprobs"),
        (["Hi"], {"structured_outputs": {"regex": "("}}, "cannot be enforced"),
    ],
    ids=range(8),
)
def test_bad_requests_name_their_cause(chat, parts, options, cause, stream):
    with pytest.raises(openai.BadRequestError, match=cause):
        chat(*parts, stream=stream, **options)


def test_only_the_key_and_the_listed_models_are_accepted(server, chat):
    stranger = connect(server, api_key="wrong")
    with pytest.raises(openai.AuthenticationError):
        stranger.models.list()
    with pytest.raises(openai.AuthenticationError):
        stranger.chat.completions.create(model="any", messages=[user("Hi")])
    with pytest.raises(openai.NotFoundError):
        chat("Hi", model="another/model")


@pytest.mark.parametrize("stream", [False, True])
def test_hanging_up_stops_the_work(monkeypatch, stream):
    started, closed, loaded = threading.Event(), threading.Event(), Future()
    loaded.set_result(SimpleNamespace(device="cpu"))

    def endless(model, request):
        try:
            started.set()
            yield Piece("word", None)
            while True:
                yield time.sleep(0.001)
        finally:
            closed.set()

    monkeypatch.setattr(app, "generate", endless)
    routes = app.create_app(SimpleNamespace(get=lambda name: loaded), "key")
    server = uvicorn.Server(uvicorn.Config(routes, log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := threading.Thread(target=server.run, args=[[listener]], daemon=True)).start()
        client = HTTPConnection(*listener.getsockname())
        body = json.dumps({"model": "any", "messages": [user("Hi")], "stream": stream})
        client.request("POST", "/v1/chat/completions", body, {"Authorization": "Bearer key"})
        assert started.wait(30) and not closed.is_set()
        client.close()
        assert closed.wait(30)
        server.should_exit = True
        thread.join()


def test_a_dead_child_comes_back_on_the_same_port():
    server = ModelServer([])
    server.start()
    try:
        client = connect(server)
        client.models.list()
        os.kill(first := server.pid, signal.SIGKILL)
        wait_until(lambda: server.pid != first)
        assert client.models.list().data == []
    finally:
        server.stop()
    with pytest.raises(openai.APIConnectionError):
        client.models.list()


def test_windows_is_refused_at_once(monkeypatch):
    monkeypatch.setattr(process, "_CAN_PASS_SOCKETS", False)
    with pytest.raises(OSError, match=r"not run on Windows.*GOPZOOM_AGENTS_BASE_URL"):
        ModelServer(["any"]).start()


def test_a_child_that_cannot_be_started_is_reported_and_tried_again(monkeypatch, tmp_path):
    server = ModelServer([str(tmp_path)])
    try:
        with monkeypatch.context() as patch:
            patch.setattr(sys, "executable", str(tmp_path / "no-python"))
            server.start()
            wait_until(lambda: "no-python" in (server.status()[0]["error"] or ""))
            assert server.status()[0]["state"] == "failed"
        wait_until(lambda: server.pid)
    finally:
        server.stop()


def test_each_models_device_reaches_the_parents_log(models, caplog):
    caplog.set_level("INFO", "services")
    server = ModelServer([models["text"]])
    server.start()
    try:
        wait_until(lambda: server.status()[0]["state"] in ("ready", "failed"))
    finally:
        server.stop()
    assert f"{models['text']} runs on {DEVICE}." in caplog.messages


def test_the_child_ends_with_a_killed_parent():
    code = (
        "import time; from services.model_server.process import ModelServer; server = ModelServer([]); "
        "server.start(); print(server.base_url, flush=True); time.sleep(100)"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True) as parent:
        url = parent.stdout.readline().strip()
        try:
            with pytest.raises(openai.AuthenticationError):
                openai.OpenAI(base_url=url, api_key="wrong").models.list()
        finally:
            parent.kill()

    def closed():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", urlsplit(url).port)) != 0

    wait_until(closed)


@pytest.mark.models
def test_the_real_vlm_sees():
    name = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
    server = ModelServer([name])
    server.start()
    try:
        for colour in ("red", "green"):
            Image.new("RGB", (320, 180), colour).save(file := io.BytesIO(), "JPEG")
            messages = [user(file.getvalue(), "What colour is this?")]
            reply = connect(server).chat.completions.create(
                model=name, messages=messages, temperature=0, max_tokens=12
            )
            assert colour in reply.choices[0].message.content.lower()
    finally:
        server.stop()


def test_what_was_cached_can_be_forgotten(server, chat):
    def cached():
        return chat(jpeg(7), "What is it?").usage.prompt_tokens_details.cached_tokens

    cached()
    assert cached()
    server.forget()
    wait_until(lambda: server.forget() or not cached())
