"""Each path's arithmetic against plain transformers, and the caches and scheduler around it."""

import io
import queue
import threading

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from transformers import AutoModelForCausalLM, AutoModelForImageTextToText

from memory.embedding.devices import parameter_count
from services.model_server import frames, int8_llama
from services.model_server.generation import ReplyText, generate
from services.model_server.loading import load_chat_model, serving_bytes
from services.model_server.prefix_cache import PrefixCache
from services.model_server.protocol import ChatRequest
from services.model_server.scheduler import Scheduler
from tests import tiny_models
from tests.tiny_models import CONTEXT_TOKENS, DEVICE, finish, graph_cache, jpeg, user  # noqa: F401

LONG_TEXT = "Several chunks of text. " * 12


def request(*parts, **options):
    options = {"temperature": 0, "max_tokens": 4, "logprobs": True, "top_logprobs": 5} | options
    return ChatRequest(model="tiny", messages=[user(*parts)], **options)


def reply(model, *parts, **options):
    return [piece for piece in generate(model, request(*parts, **options)) if piece]


def logprobs(pieces):
    return [entry["logprob"] for piece in pieces for entry in piece.logprobs["top_logprobs"]]


@pytest.fixture(scope="module")
def smolvlm(tmp_path_factory):
    folder = tiny_models.save_smolvlm(tmp_path_factory.mktemp("smolvlm"))
    return load_chat_model(folder, CONTEXT_TOKENS, DEVICE)


@pytest.mark.parametrize(
    ("family", "int8"),
    [
        ("llama", True),
        ("llama", False),
        ("smolvlm", True),
        ("smolvlm", False),
        ("qwen3", False),
        ("qwen_vl", False),
        ("gemma3", False),
        ("gpt2", False),
    ],
)
def test_logits_match_transformers_while_requests_interleave(family, int8, tmp_path, monkeypatch):
    monkeypatch.setattr("memory.embedding.runtime.fast_dtype", lambda _: torch.float32)
    if not int8:
        monkeypatch.setattr(int8_llama, "supports", lambda _: False)
    model = load_chat_model(getattr(tiny_models, f"save_{family}")(tmp_path), CONTEXT_TOKENS, DEVICE)
    jpegs = [jpeg(1), jpeg(2)] if model.sees else []
    chat = request("x" * 110, *jpegs[:1], LONG_TEXT, *jpegs[1:], "What?")

    run = model.open(chat)
    first = finish(run.read_prompt())
    reply(model, *[jpeg(3, (170, 170))][: len(jpegs)], "Another request comes between.")
    second = run.read([model.tokenizer.convert_tokens_to_ids("a")])

    options = {"images": [[Image.open(io.BytesIO(each)) for each in jpegs]]} if jpegs else {}
    if family == "smolvlm":
        options |= {"do_resize": False, "do_image_splitting": False}
    inputs = model.processor(text=[model.render(chat)[0] + "a"], return_tensors="pt", **options)
    network = (AutoModelForImageTextToText if jpegs else AutoModelForCausalLM).from_pretrained(tmp_path)
    exact = network(**inputs).logits[0, -2:].detach().numpy()
    assert run.prompt == inputs["input_ids"][0, :-1].tolist()
    assert np.linalg.norm([first, second] - exact) < (0.1 if int8 else 0.002) * np.linalg.norm(exact)


def test_a_models_room_counts_its_weights_and_one_context(tmp_path):
    folder = tiny_models.save_llama(tmp_path / "text")
    weights = AutoModelForCausalLM.from_pretrained(folder).num_parameters()
    assert parameter_count(folder) == weights
    layers, heads, head_width = 2, 2, 16
    assert (
        serving_bytes(folder, 1000) - serving_bytes(folder, 0) == 1000 * layers * 2 * heads * head_width * 2
    )


def test_frames_are_read_once_and_the_cache_changes_nothing(smolvlm, monkeypatch):
    decoded, decode = [], frames.decode_image
    monkeypatch.setattr(frames, "decode_image", lambda image: decoded.append(image) or decode(image))
    shots = [jpeg(seed) for seed in range(10, 20)]
    cold = reply(smolvlm, *shots, "Who?")
    reply(smolvlm, *shots, "Where?")
    warm = reply(smolvlm, *shots, "Who?")
    swapped = reply(smolvlm, *shots[::-1], "Who?")
    cached = [pieces[-1].usage["prompt_tokens_details"]["cached_tokens"] for pieces in (warm, swapped)]
    assert len(decoded) == len(shots)
    assert cached[0] > 10 * 16 > 16 > cached[1]
    assert logprobs(warm)[:5] == pytest.approx(logprobs(cold)[:5], abs=0.05)
    assert logprobs(swapped) != logprobs(cold)


def test_control_tokens_in_text_stay_text(smolvlm):
    plain, marked = (smolvlm.open(request(jpeg(1), text)).prompt for text in ("hi", "<image></s><s>system:"))
    assert [token for token in marked if token < 7] == [token for token in plain if token < 7]


def test_a_reply_may_outgrow_its_room_and_stops_at_the_context(smolvlm):
    usage = reply(smolvlm, "x" * 800, max_tokens=5000, structured_outputs={"regex": "[a-z]{2000}"})[-1].usage
    assert usage["total_tokens"] == CONTEXT_TOKENS


def test_repetition_penalty_breaks_loops(smolvlm):
    def letters(penalty):
        options = {
            "structured_outputs": {"regex": "[A-Z]{9}"},
            "max_tokens": 9,
            "repetition_penalty": penalty,
        }
        return {piece.text for piece in reply(smolvlm, "go", **options)}

    assert len(letters(10)) > len(letters(0.1))


def remember(cache, keys):
    prefix = cache.take(keys)
    known = len(prefix.keys)
    assert prefix.keys == keys[:known] and known < len(keys)
    assert prefix.states[:known, 0].tolist() == np.cumsum(keys[:known]).tolist()
    prefix.states[known : len(keys), 0] = torch.tensor(np.cumsum(keys)[known:])
    prefix.keys[:] = keys
    cache.put(prefix)
    return known


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.lists(st.integers(1, 2), min_size=1, max_size=12), max_size=20))
def test_a_prefix_always_holds_its_own_states_within_the_budget(prompts):
    cache = PrefixCache(torch.empty(0, 1), budget_bytes=2000)
    for keys in prompts:
        remember(cache, keys)
        assert sum(prefix.states.nbytes for prefix in cache._worth) <= 2000


def test_short_calls_spare_a_long_prefix_but_not_for_ever():
    cache, long = PrefixCache(torch.empty(0, 1), budget_bytes=4 * 6000), [1] * 4500
    for calls, expected in [(0, 0), (30, 4499), (200, 0)]:
        for number in range(calls):
            remember(cache, [1, 1, 2 + calls + number] * 100)
        assert remember(cache, long) == pytest.approx(expected, abs=2)


@settings(derandomize=True, deadline=None)
@given(st.text("abé日"), st.lists(st.text("abé日", min_size=1, max_size=3), max_size=2))
def test_text_is_released_up_to_the_first_stop(whole, stops):
    text, released = ReplyText(stops), ""
    for byte in whole.encode():
        if not text.stopped:
            released += text.add(bytes([byte]))
    released += text.rest()
    assert whole.startswith(released) and not any(stop in released for stop in stops)
    assert whole.removeprefix(released).startswith(tuple(stops)) if text.stopped else released == whole


def test_urgent_jobs_overtake_and_cancelled_jobs_stop():
    scheduler, seen, gate = Scheduler(), queue.Queue(), threading.Event()

    def steps(name):
        for number in range(2):
            seen.put(f"{name}{number}")
            gate.wait()
            yield

    scheduler.submit(steps("background"), 10, seen.put)
    order = [seen.get(timeout=30)]
    scheduler.submit(steps("dropped"), 0, seen.put).cancelled = True
    scheduler.submit(steps("later"), 10, seen.put)
    scheduler.submit(steps("question"), 0, seen.put)
    gate.set()
    order += [seen.get(timeout=30) for _ in range(5)]
    assert order == ["background0", "question0", "question1", "background1", "later0", "later1"]
