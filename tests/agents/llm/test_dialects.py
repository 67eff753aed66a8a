"""Every provider gives the agents the same results, whatever its habits."""

import asyncio

import httpx2
import pytest

from agents.llm.dialects import recognise
from agents.llm.prompt import Prompt
from agents.meter import Meter
from agents.roles.global_agent import GlobalAgent
from tests.providers import (
    DeepSeek,
    LlamaCpp,
    Ollama,
    OpenAI,
    Provider,
    Sglang,
    Vllm,
    error,
    frames,
    image_count,
    synchronous,
    token_count,
)

ALL = [Vllm, Sglang, LlamaCpp, DeepSeek, OpenAI, Ollama, Provider]
CAPTION = Prompt("caption/detail", frames=frames(1))


@pytest.mark.parametrize(
    ("url", "owner", "dialect"),
    [
        ("http://global:8000/v1", "vllm", "vllm"),
        ("https://api.deepseek.com", None, "deepseek"),
        ("https://api.openai.com/v1", "system", "openai"),
        ("http://box:11434/v1", "someone", "ollama"),
        ("http://box/v1", "library", "ollama"),
        ("https://api.deepseek.com.example/v1", None, "generic"),
    ],
)
def test_a_server_is_recognised(url, owner, dialect):
    assert recognise(url, owner) == dialect


@pytest.mark.parametrize("kind", ALL)
@synchronous
async def test_prose_and_json_take_one_call_each_without_thinking(kind):
    server, meter, tokens = kind(), Meter(), []
    agent = GlobalAgent(server.endpoint())
    assert await agent.write(meter, CAPTION, 10) == "A red door."
    assert await agent.write(meter, CAPTION, 10, tokens.append) == "".join(tokens) == "A red door."
    assert await agent.select(meter, "Where?", [], ["one", "two"], 1) == [1]
    assert len(server.bodies) == meter.model_calls == 3
    assert all(body[server.length_fields[0]] <= 100 for body in server.bodies)
    assert meter.prompt_tokens == sum(map(token_count, server.bodies))
    assert server.bodies[2]["response_format"]["type"] == (
        "json_object" if kind is DeepSeek else "json_schema"
    )
    assert not agent.endpoint.thinks


@pytest.mark.parametrize(
    ("kind", "yes", "source", "calls"),
    [
        (Vllm, 0.8, "logprobs", 2),
        (Sglang, 0.8, "logprobs", 2),
        (LlamaCpp, 0.8, "logprobs", 2),
        (OpenAI, 0.8, "logprobs", 2),
        (Ollama, 0.8, "logprobs", 2),
        (DeepSeek, 0.7, "stated confidence", 2),
        (Provider, 0.7, "stated confidence", 3),  # one call finds out that there are none
    ],
)
@synchronous
async def test_confidence_comes_from_logprobs_or_from_the_models_word(kind, yes, source, calls):
    server = kind()
    agent = GlobalAgent(server.endpoint())
    for _ in range(2):
        odds = await agent.shows(Meter(), "a door", frames(1))
        assert (odds.yes, odds.source) == (pytest.approx(yes), source)
    assert len(server.bodies) == calls


@synchronous
async def test_logprobs_of_only_0_and_minus_9999_are_not_taken_for_certainty():
    agent = GlobalAgent(Provider(alternatives=DeepSeek().alternatives).endpoint())
    assert (await agent.shows(Meter(), "a door", [])).yes == pytest.approx(0.7)


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, 'Invalid JSON payload received. Unknown name "logprobs": Cannot find field.'),
        error(400, "Logprobs is not enabled for this model"),
        error(403, "You are not allowed to request logprobs from this model"),
        error(422, "Unexpected fields in the request: {'top_logprobs'}"),
    ],
)
@synchronous
async def test_refused_logprobs_are_asked_for_once(refusal):
    server = Provider(refusal=lambda body: refusal if "logprobs" in body else None)
    agent = GlobalAgent(server.endpoint())
    for _ in range(2):
        assert (await agent.shows(Meter(), "a door", [])).yes == pytest.approx(0.7)
    assert ["logprobs" in body for body in server.bodies] == [True, False, False, False]


@synchronous
async def test_the_other_length_field_is_used_where_one_is_refused():
    server = OpenAI(url="http://proxy/v1")
    await GlobalAgent(server.endpoint()).write(Meter(), CAPTION, 100)
    assert server.bodies[-1]["max_completion_tokens"] == 400


@synchronous
async def test_a_model_that_must_think_is_given_room_and_scored_on_its_answer():
    server, tokens = Vllm(always_thinks=True), []
    agent = GlobalAgent(server.endpoint())
    assert (await agent.shows(Meter(), "a door", [])).yes == pytest.approx(0.8)  # its thought opens with "No"
    assert await agent.write(Meter(), CAPTION, 10, tokens.append) == "".join(tokens) == "A red door."
    assert [body["max_tokens"] > 2000 for body in server.bodies] == [False, True, True]


@pytest.mark.parametrize(
    "failure",
    [
        {"message": {"content": " " * 300}},
        {"message": {"content": '{"segments": [1]}'}, "finish_reason": "insufficient_system_resource"},
        {"message": {"content": None}, "finish_reason": "content_filter"},
    ],
)
@synchronous
async def test_a_200_that_is_a_failure_is_tried_again_warmer(failure):
    server = DeepSeek(queued=[failure])
    assert await GlobalAgent(server.endpoint()).select(Meter(), "Where?", [], ["one", "two"], 1) == [1]
    assert [body["temperature"] > 0 for body in server.bodies] == [False, True]


@pytest.mark.parametrize(
    "wording",
    [
        Vllm.overflow,
        "The decoder prompt (length 9000) is longer than the maximum model length of {}.",
        Sglang.overflow,
        "request (9000 tokens) exceeds the available context size ({} tokens), try increasing it",
    ],
)
@synchronous
async def test_an_overflow_teaches_the_real_context(wording):
    server = Vllm(context=4096, states_context=False, overflow=wording)
    agent, prompt = GlobalAgent(server.endpoint()), Prompt("caption/detail", frames=frames(50))
    for _ in range(2):
        assert await agent.write(Meter(), prompt, 10) == "A red door."
    assert [image_count(body) for body in server.bodies] == [50, 6, 6]


@synchronous
async def test_a_body_that_is_too_large_is_sent_again_smaller():
    server = Provider(queued=[error(413, "Request Entity Too Large")])
    await GlobalAgent(server.endpoint()).write(Meter(), Prompt("caption/detail", frames=frames(20)), 10)
    assert [image_count(body) for body in server.bodies] == [20, 13]


@synchronous
async def test_an_image_limit_is_learnt_and_costs_no_context():
    server = Vllm(max_images=4)
    agent = GlobalAgent(server.endpoint())
    await agent.write(Meter(), Prompt("caption/detail", frames=frames(40)), 10)
    assert [image_count(body) for body in server.bodies] == [40, 4]
    assert (await agent.profile()).context_tokens == server.context


@synchronous
async def test_ollama_is_never_sent_more_than_it_would_silently_drop():
    server = Ollama()
    prompt = Prompt("global/video", frames=frames(64), notes=["Some words. " * 40] * 50)
    await GlobalAgent(server.endpoint()).write(Meter(), prompt, 48)
    assert 2000 < token_count(server.bodies[0], server.frame_tokens) < server.context


@pytest.mark.parametrize("name", [None, "any-name-70B"])
@synchronous
async def test_llama_cpp_states_its_context_and_its_models_size(name):
    profile = await LlamaCpp(context=2048, parameters=409_252_800).endpoint(model=name).profile()
    assert (profile.context_tokens, profile.served_tokens, profile.size.name) == (2048, 2048, "small")


@synchronous
async def test_calls_that_overfill_a_shared_context_go_one_at_a_time():
    server, running, crowds = LlamaCpp(), {}, []

    async def handle(request):
        if request.method == "GET":
            return await server.handle(request)
        running[request] = False
        if len(running) > 1:
            running.update(dict.fromkeys(running, True))
            crowds.append(len(running))
        await asyncio.sleep(0.02)
        return (
            error(500, "Context size has been exceeded.")
            if running.pop(request)
            else await server.handle(request)
        )

    server.transport = httpx2.MockTransport(handle)
    agent = GlobalAgent(server.endpoint())
    await agent.profile()
    for crowded in (True, False):
        crowds.clear()
        calls = (agent.write(Meter(background=index % 2), CAPTION, 10) for index in range(4))
        assert await asyncio.gather(*calls) == ["A red door."] * 4
        assert bool(crowds) is crowded
    assert (await agent.profile()).context_tokens == server.context


@synchronous
async def test_an_overflow_teaches_what_a_frame_costs_and_costs_no_context():
    server = LlamaCpp(parameters=409_252_800, frame_tokens=860)  # it cuts SmolVLM's frames into 13 tiles
    agent = GlobalAgent(server.endpoint())
    for _ in range(2):
        assert await agent.write(Meter(), Prompt("caption/detail", frames=frames(64)), 10) == "A red door."
    assert [image_count(body) for body in server.bodies] == [31, 9, 9]
    assert (await agent.profile()).context_tokens == server.context


@synchronous
async def test_vllm_is_told_that_ingest_can_wait_unless_it_refuses_that():
    refusal = error(400, "Got priority 10 but Priority scheduling is not enabled.")
    server = Vllm(queued=[{}, {}, refusal])
    agent = GlobalAgent(server.endpoint())
    for background in (False, True, True, True):
        await agent.write(Meter(background=background), CAPTION, 10)
    assert [body.get("priority") for body in server.bodies] == [None, 10, 10, None, None]
