import asyncio
import socket
import traceback
from contextlib import asynccontextmanager, suppress

import httpx2
import pytest

from agents.errors import EndpointError
from agents.llm.dialects import Call
from agents.llm.endpoint import Endpoint, EndpointConfig
from agents.llm.size import LARGE, SMALL, size_of
from tests.providers import Provider, Vllm, error, synchronous

HELLO = [{"role": "user", "content": "Hello"}]
CALL = Call(HELLO, 10)
KEY = "sk-very-secret"


@asynccontextmanager
async def listening(reply):
    """A loopback server. `reply(writer)` answers each request after its head."""

    async def handle(reader, writer):
        with suppress(ConnectionError, asyncio.CancelledError):
            if (await reader.readuntil(b"\r\n\r\n")).startswith(b"GET"):
                writer.write(b"HTTP/1.1 404 Not Found\r\nConnection: close\r\nContent-Length: 0\r\n\r\n")
            else:
                await reply(writer)
        writer.close()

    async with await asyncio.start_server(handle, "127.0.0.1", 0) as server:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"


@pytest.fixture
def closed_port(monkeypatch):
    monkeypatch.setattr("agents.llm.connection.RETRIES", 0)
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.mark.parametrize(
    "model", ["HuggingFaceTB/SmolLM2-1.7B-Instruct", "SmolVLM2-500M-Video-Instruct", "qwen3.5:0.8b"]
)
def test_small_models_are_known_by_name(model):
    assert size_of(model) is SMALL


@pytest.mark.parametrize("model", ["Qwen/Qwen3.5-4B", "Qwen3.5-35B-A3B", "deepseek-flash", "qwen-turbo-1m"])
def test_other_models_count_as_large(model):
    assert size_of(model) is LARGE


@synchronous
async def test_the_only_model_and_its_context_are_found_out():
    server = Vllm(context=5000)
    server.listing = httpx2.Response(200, json={"data": [server.entry(), {"id": "lora", "parent": "base"}]})
    profile = await server.endpoint().profile()
    assert (profile.model, profile.dialect, profile.context_tokens) == (server.model, "vllm", 5000)


@synchronous
async def test_settings_beat_what_the_server_says():
    profile = await Vllm().endpoint(dialect="generic", context_tokens=2048, size="small").profile()
    assert (profile.dialect, profile.context_tokens, profile.size) == ("generic", 2048, SMALL)


@pytest.mark.parametrize("data", [None, [], [{"id": "paints"}, {"id": "chats"}]])
@synchronous
async def test_no_model_is_guessed(data):
    with pytest.raises(EndpointError, match="Set the agent's MODEL"):
        await Provider(listing=httpx2.Response(200, json={"data": data})).endpoint().profile()


@synchronous
async def test_a_server_need_not_list_its_models():
    endpoint = Provider(listing=httpx2.Response(404)).endpoint(model=Provider.model)
    assert (await endpoint.complete(CALL)).text == "A red door."


@pytest.mark.parametrize("status", [429, 500, 503])
@synchronous
async def test_a_passing_failure_is_retried(status):
    server = Provider(queued=[error(status, "busy"), error(status, "busy")])
    assert (await server.endpoint().complete(CALL)).text == "A red door."


@pytest.mark.parametrize(
    ("status", "tries", "remedy"),
    [
        (400, 1, "Check its log"),
        (401, 1, "Correct its API_KEY"),
        (402, 1, "Top up"),
        (404, 1, "MODEL setting"),
        (429, 3, "CONCURRENCY"),
        (503, 3, "Check its log"),
    ],
)
@synchronous
async def test_a_lasting_failure_names_a_remedy_and_never_the_key(status, tries, remedy):
    server = Provider(refusal=lambda body: error(status, f"No, {KEY}"), url=f"http://me:{KEY}@models/v1")
    with pytest.raises(EndpointError, match=remedy) as caught:
        await server.endpoint(api_key=KEY).complete(CALL)
    assert len(server.bodies) == tries
    assert KEY not in "".join(traceback.format_exception(caught.value))
    assert KEY not in repr(EndpointConfig("http://models/v1", api_key=KEY))


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("text", ["<html>Sign in</html>", "{}", '{"choices": []}'])
@synchronous
async def test_something_else_at_the_address_is_named_as_such(text, stream):
    server = Provider(queued=[httpx2.Response(200, text=text)])
    with pytest.raises(EndpointError, match="does not reply like"):
        await server.endpoint().complete(Call(HELLO, 10, stream=stream))


@synchronous
async def test_an_error_in_the_middle_of_a_stream_is_not_half_an_answer():
    events = 'data: {"choices": [{"delta": {"content": "A"}}]}\n\ndata: {"error": {"message": "it died"}}\n\n'
    with pytest.raises(EndpointError, match="it died"):
        await (
            Provider(queued=[httpx2.Response(200, text=events)])
            .endpoint()
            .complete(Call(HELLO, 9, stream=True))
        )


@synchronous
async def test_a_field_is_kept_if_leaving_it_out_did_not_help():
    server = Provider(queued=[error(400, "Bad request: {'temperature': 0}"), error(400, "Bad request")])
    endpoint = server.endpoint()
    with pytest.raises(EndpointError):
        await endpoint.complete(CALL)
    await endpoint.complete(CALL)
    assert ["temperature" in body for body in server.bodies] == [True, False, True]


@pytest.mark.parametrize(
    ("text", "answer", "thought"),
    [
        ("<think>Hm.</think>\n\nA door.", "A door.", True),
        ("Hm.</think>A door.", "A door.", True),
        ("<think>Hm, and so", "", True),
        ("The slide reads rethink>redo.", "The slide reads rethink>redo.", False),
    ],
)
@synchronous
async def test_thoughts_left_in_the_text_are_taken_out(text, answer, thought):
    endpoint = Provider(reply=lambda body: text).endpoint()
    for stream in (False, True):
        completion = await endpoint.complete(Call(HELLO, 10, stream=stream))
        assert (completion.text, completion.thought) == (answer, thought)


@pytest.mark.parametrize(("stream", "line"), [(False, b"\n"), (True, b": keep-alive\n\n")])
@synchronous
async def test_keep_alive_lines_do_not_stretch_the_deadline(stream, line):
    async def trickle(writer):
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n\r\n")
        while True:
            writer.write(line)
            await writer.drain()
            await asyncio.sleep(0.02)

    async with listening(trickle) as url, asyncio.timeout(30):
        endpoint = Endpoint(EndpointConfig(url, "model", timeout_s=0.5, concurrency=1))
        for _ in range(2):  # the first gives its slot back
            with pytest.raises(EndpointError, match=r"gave no reply in 0\.5 s"):
                await endpoint.complete(Call(HELLO, 10, stream=stream))
        await endpoint.close()


@synchronous
async def test_a_dead_server_is_named(closed_port):
    with pytest.raises(EndpointError, match=f"127.0.0.1:{closed_port}/v1 cannot be reached"):
        await Endpoint(EndpointConfig(f"http://127.0.0.1:{closed_port}/v1")).profile()


@synchronous
async def test_a_local_server_is_not_reached_through_a_proxy(closed_port, monkeypatch):
    for name in ("http_proxy", "all_proxy"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{closed_port}")
    monkeypatch.setenv("no_proxy", "")
    async with listening(None) as url:
        assert (await Endpoint(EndpointConfig(url, "model")).profile()).model == "model"


@synchronous
async def test_calls_keep_to_the_limit_and_ingest_leaves_a_slot_for_questions():
    server, release, arrived = Provider(), asyncio.Event(), []

    async def hold(request):
        if request.method == "POST":
            arrived.append(b"ingest" in request.content)
            await release.wait()
        return await server.handle(request)

    async def settle(count):
        while len(arrived) < count:
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.1)

    endpoint = Endpoint(EndpointConfig(server.url, concurrency=3), httpx2.MockTransport(hold))
    ingest = Call([{"role": "user", "content": "ingest"}], 10, background=True)
    async with asyncio.timeout(30), asyncio.TaskGroup() as group:
        calls = [group.create_task(endpoint.complete(ingest)) for _ in range(5)]
        await settle(2)
        calls += [group.create_task(endpoint.complete(CALL)) for _ in range(5)]
        await settle(3)
        assert arrived == [True, True, False]
        release.set()
    assert [call.result().text for call in calls] == ["A red door."] * 10


@pytest.mark.parametrize("key", [None, KEY])
@synchronous
async def test_openai_variables_are_ignored(key, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "ambient")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://ambient/v1")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Token: ambient\nauthorization: ambient\nAccept: ambient")
    server = Provider()
    await server.endpoint(api_key=key).complete(CALL)
    assert [request.headers["authorization"] for request in server.requests] == [
        f"Bearer {key or 'none'}"
    ] * 2
    assert not any("ambient" in f"{request.url} {request.headers.raw}" for request in server.requests)


@synchronous
async def test_a_redirect_takes_no_prompt_elsewhere():
    server = Provider(queued=[httpx2.Response(307, headers={"location": "http://other/v1/chat/completions"})])
    with pytest.raises(EndpointError):
        await server.endpoint(api_key=KEY).complete(CALL)
    assert {request.url.host for request in server.requests} == {"models"}
