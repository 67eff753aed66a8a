"""Serving an adapter: the embedded server's arithmetic, the settings, and what the agents send."""

import base64
import io

import httpx2
import numpy as np
import pytest
import torch
from peft import LoraConfig, get_peft_model
from PIL import Image
from safetensors.torch import save_file
from transformers import AutoModelForImageTextToText

from agents.errors import EndpointError
from agents.llm.adapter import MANIFEST, TOKENIZER, Adapter, Manifest
from agents.llm.endpoint import Endpoint, EndpointConfig
from agents.roles.motion_tokens import TOKENS, MotionTokenizer, as_part_data
from services.model_server import int8_llama
from services.model_server.loading import load_chat_model
from services.model_server.protocol import ChatRequest, RequestError
from services.settings import SettingsError, load_settings
from services.wiring.endpoints import embedded_server
from tests import clips, tiny_models
from tests.fakes import ScriptedEndpoint, fake_models
from tests.gateway import gateway, settings_for, upload
from tests.providers import synchronous
from tests.tiny_models import CONTEXT_TOKENS, DEVICE, finish, graph_cache, jpeg, user  # noqa: F401

BASE = "maker/scripted-500M"


def save_adapter(folder, base, task="motion", name=BASE):
    """A random LoRA that is strong enough to change every reply."""
    torch.manual_seed(len(task))
    config = LoraConfig(
        target_modules=r".*(text|language)_model.*[qv]_proj", init_lora_weights=False, lora_alpha=32
    )
    tuned = get_peft_model(AutoModelForImageTextToText.from_pretrained(base), config)
    tuned.save_pretrained(folder, save_embedding_layers=False)
    save_file(MotionTokenizer(64).state_dict(), folder / TOKENIZER)
    (folder / MANIFEST).write_text(Manifest(task=task, base_model=name, frames=8).model_dump_json())
    return tuned


def with_embeds(data):
    message = user(jpeg(1), "Say <prompt_embeds>.")
    message["content"].insert(1, {"type": "prompt_embeds", "data": data})
    return ChatRequest(model="tiny", messages=[message])


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return tiny_models.save_smolvlm(tmp_path_factory.mktemp("base"))


@pytest.fixture(scope="module")
def model(base):
    return load_chat_model(base, CONTEXT_TOKENS, "cpu")


@pytest.fixture(scope="module")
def adapters(base, tmp_path_factory):
    folders = {task: tmp_path_factory.mktemp(task) for task in ("motion", "grounding")}
    for task, folder in folders.items():
        save_adapter(folder, base, task)
    return {task: Adapter.open(folder) for task, folder in folders.items()}


@pytest.mark.parametrize(("family", "int8"), [("smolvlm", True), ("smolvlm", False), ("qwen_vl", False)])
def test_a_lora_and_given_embeddings_give_pefts_logits(family, int8, tmp_path, monkeypatch):
    monkeypatch.setattr("memory.embedding.runtime.fast_dtype", lambda _: torch.float32)
    if not int8:
        monkeypatch.setattr(int8_llama, "supports", lambda _: False)
    folder = getattr(tiny_models, f"save_{family}")(tmp_path / "base")
    tuned = save_adapter(tmp_path / "lora", folder)
    plain = load_chat_model(folder, CONTEXT_TOKENS, DEVICE)
    served = load_chat_model(folder, CONTEXT_TOKENS, DEVICE, tmp_path / "lora", plain)
    # Embeddings that are those of real tokens must act just as the tokens do.
    rows = tuned.get_input_embeddings()(torch.tensor(plain.tokenizer.encode("left")))
    earlier = served.open(with_embeds(as_part_data(-rows)))
    finish(earlier.read_prompt())
    earlier.close()
    found, untuned = (
        finish(each.open(with_embeds(saved(rows.requires_grad_()))).read_prompt()) for each in (served, plain)
    )

    text, _ = plain.render(ChatRequest(model="tiny", messages=[user(jpeg(1), "leftSay <prompt_embeds>.")]))
    options = {"do_resize": False, "do_image_splitting": False} if family == "smolvlm" else {}
    inputs = plain.processor(
        text=[text], images=[[Image.open(io.BytesIO(jpeg(1)))]], return_tensors="pt", **options
    )
    exact = tuned(**inputs).logits[0, -1].detach().numpy()
    assert np.linalg.norm(found - exact) < (0.15 if int8 else 0.002) * np.linalg.norm(exact)
    assert np.linalg.norm(untuned - exact) > 0.5 * np.linalg.norm(exact)


def saved(value):
    torch.save(value, file := io.BytesIO())
    return base64.b64encode(file.getvalue()).decode()


BAD_EMBEDS = {
    "no tensor": "bm90aGluZw==",
    "a list": saved([1.0]),
    "another width": saved(torch.zeros(2, 63)),
    "integers": saved(torch.zeros(2, 64, dtype=torch.int32)),
    "no rows": saved(torch.zeros(0, 64)),
    "not finite": saved(torch.full((2, 64), torch.nan)),
    "an inflated view": saved(torch.zeros(1, 64).expand(10**9, 64)),
}


@pytest.mark.parametrize("flaw", BAD_EMBEDS)
def test_bad_embeddings_are_refused(model, flaw):
    with pytest.raises(RequestError, match=r"shape \(tokens, 64\)"):
        model.open(with_embeds(BAD_EMBEDS[flaw]))


def test_the_embedded_server_refuses_an_adapter_for_another_model(adapters, monkeypatch):
    monkeypatch.setenv("GOPZOOM_MOTION_ADAPTER", str(adapters["motion"].folder))
    with pytest.raises(SettingsError, match=f"made for {BASE}, not HuggingFaceTB"):
        embedded_server(load_settings())
    monkeypatch.setenv("GOPZOOM_MOTION_MODEL", "/models/Scripted-500M")
    assert embedded_server(load_settings()).status()[-1]["model"] == adapters["motion"].name


def test_a_setting_that_names_the_wrong_folder_says_so(adapters, tmp_path, monkeypatch):
    monkeypatch.setenv("GOPZOOM_GLOBAL_ADAPTER", str(adapters["motion"].folder))
    with pytest.raises(SettingsError, match="GOPZOOM_GLOBAL_ADAPTER: This is a motion adapter"):
        load_settings()
    monkeypatch.setenv("GOPZOOM_GLOBAL_ADAPTER", str(tmp_path))
    with pytest.raises(SettingsError, match="finished `gopzoom train`"):
        load_settings()
    (tmp_path / MANIFEST).write_text('{"format": 2}')
    with pytest.raises(SettingsError, match="newer gopzoom"):
        load_settings()


@synchronous
async def test_vllm_must_serve_this_lora_on_its_base_model(adapters):
    adapter, listed = adapters["motion"], [{"id": "alias", "root": "other/scripted-500M"}]
    transport = httpx2.MockTransport(lambda _: httpx2.Response(200, json={"data": listed}))
    endpoint = Endpoint(EndpointConfig("http://vllm/v1", adapter=adapter), transport)
    with pytest.raises(EndpointError, match="not other/scripted-500M"):
        await endpoint.profile()
    listed[0]["root"] = BASE
    with pytest.raises(EndpointError, match=f"--lora-modules {adapter.name}="):
        await endpoint.profile()
    listed.append({"id": adapter.name, "parent": "alias"})
    assert (await endpoint.profile()).model == "alias"


def test_only_what_an_adapter_has_learnt_goes_to_it(adapters, tmp_path):
    motion, grounding = adapters["motion"], adapters["grounding"]
    endpoint = ScriptedEndpoint(BASE, loras=[motion.name, grounding.name])
    settings = settings_for(tmp_path / "data", motion_adapter=motion.folder, global_adapter=grounding.folder)

    def script(body):
        text = str(body["messages"])
        if body["model"] == motion.name:
            return "The camera pans right."
        return "03-04" if "Find the relevant" in text else "Yes" if "Yes or No" in text else None

    with gateway(settings, fake_models(endpoint)) as client:
        video = upload(client, clips.make_clip(tmp_path / "pan.mp4", 8, pan=0.05)).json()
        assert {body["model"] for body in endpoint.requests} == {BASE}
        endpoint.script = script
        asked = {"video_id": video["id"], "question": "What is on the wall?"}
        zoomed = client.post("/ask", json=asked | {"strategy": "zoomv"}).json()
        client.post("/ask", json=asked | {"strategy": "gopagen"}).raise_for_status()
        assert "The camera pans right." in client.get(f"/videos/{video['id']}/memory").text

    assert [(each["start_s"], each["end_s"]) for each in zoomed["citations"]] == [(2.5, 4.5)]
    assert sum(body["model"] == grounding.name for body in endpoint.requests) == 2  # windows, then reflection
    parts = next(body for body in endpoint.requests if body["model"] == motion.name)["messages"][0]["content"]
    assert [part["type"] for part in parts] == ["image_url", "prompt_embeds", "text"]
    assert torch.load(io.BytesIO(base64.b64decode(parts[1]["data"]))).shape == (TOKENS, 64)
