import math
import os
import subprocess
from collections import defaultdict
from itertools import combinations

import pytest
from typer.main import get_command

from deploy.check_vllm import ROOT, VARIANTS, compose_config, compose_program
from services.cli import app
from services.settings import load_settings, unknown_variables
from services.wiring.endpoints import build_team, embedded_server

# As docs/deployment.md derives them: GiB of weights and of working memory, tokens a block, and KiB a token.
MODELS = {"Qwen/Qwen3.5-4B": (8.6, 2.0, 528, 32), "Qwen/Qwen3.5-27B-FP8": (28.9, 2.5, 784, 64)}
STATE_BLOCKS = 10
CUDA_CONTEXT_GIB, EMBEDDERS_GIB = 0.6, 1.7

needs_compose = pytest.mark.skipif(
    not compose_program(), reason="neither docker-compose nor docker is installed"
)


@pytest.fixture(scope="module", params=VARIANTS, ids=lambda names: "+".join(names) or "80gb")
def variant(request):
    return request.param


@pytest.fixture(scope="module")
def services(variant):
    return compose_config(variant, {"DEEPSEEK_API_KEY": "deep-key", "GOPZOOM_REASONING_IMAGES": "true"})[
        "services"
    ]


def vllm_of(services):
    return {
        name: service for name, service in services.items() if service.get("image", "").startswith("vllm/")
    }


def flag_of(service, name):
    (flag,) = [word for word in service["command"] if word.startswith(f"--{name}=")]
    return float(flag.partition("=")[2])


def card_gib(variant):
    return 22.0 if "24gb" in variant else 79.2


def gpu_of(service):
    return service["deploy"]["resources"]["reservations"]["devices"][0]["device_ids"][0]


@needs_compose
def test_only_the_gateway_is_published_and_data_is_in_named_volumes(services):
    assert [name for name, service in services.items() if service.get("ports")] == ["gateway"]
    assert services["gateway"]["ports"][0]["host_ip"] == "127.0.0.1"
    assert all(use["type"] == "volume" and use["source"] for s in services.values() for use in s["volumes"])
    assert services["gateway"]["volumes"] == services["worker"]["volumes"]


@needs_compose
def test_images_are_pinned_and_the_gateway_waits_for_each_to_be_healthy(services):
    pulled = {name: service for name, service in services.items() if "image" in service}
    assert all("." in s["image"].partition(":")[2] and s["healthcheck"]["test"] for s in pulled.values())
    for name in ("gateway", "worker"):
        waits = {other: how["condition"] for other, how in services[name]["depends_on"].items()}
        assert waits == dict.fromkeys(pulled, "service_healthy")


@needs_compose
def test_models_start_one_at_a_time_and_leave_room_for_the_embedders(services, variant):
    def before(name):
        return {early for other in services[name].get("depends_on", {}) for early in {other} | before(other)}

    assert all(a in before(b) or b in before(a) for a, b in combinations(vllm_of(services), 2))
    shares = defaultdict(float)
    for service in vllm_of(services).values():
        shares[gpu_of(service)] += flag_of(service, "gpu-memory-utilization")
    assert list(shares) == ["0", "1"][: 1 + ("motion" in variant)]
    processes = 2 + sum(gpu_of(service) == "0" for service in vllm_of(services).values())
    assert (1 - shares["0"]) * card_gib(variant) > processes * CUDA_CONTEXT_GIB + 2 * EMBEDDERS_GIB


@needs_compose
def test_each_models_share_holds_two_whole_contexts(services, variant):
    for service in vllm_of(services).values():
        weights_gib, working_gib, block_tokens, token_kib = MODELS[service["command"][0]]
        blocks = math.ceil(flag_of(service, "max-model-len") / block_tokens) + STATE_BLOCKS
        context_gib = blocks * block_tokens * token_kib / 2**20
        share_gib = flag_of(service, "gpu-memory-utilization") * card_gib(variant)
        assert share_gib - weights_gib - working_gib > 2 * context_gib


@needs_compose
@pytest.mark.parametrize("name", ["gateway", "worker"])
def test_gopzoom_reads_its_command_and_settings_as_meant(services, variant, name, monkeypatch):
    _, command, *options = services[name]["command"]
    get_command(app).commands[command].make_context(command, options)
    for variable, value in services[name]["environment"].items():
        monkeypatch.setenv(variable, value)
    settings = load_settings()
    assert settings.is_shared and not unknown_variables() and embedded_server(settings) is None
    team, hosted = build_team(settings, None), "deepseek" in variant
    served = {f"http://{host}:8000/v1": (s["command"][0], None) for host, s in vllm_of(services).items()}
    served |= {"https://api.deepseek.com/v1": ("deepseek-flash", "deep-key")} if hosted else {}
    configs = [agent.endpoint.config for agent in team.agents]
    assert {(c.base_url, (c.model, c.api_key)) for c in configs} == set(served.items())
    assert team.reasoner.sees is not hosted


@needs_compose
def test_a_model_can_be_changed_and_moved_to_another_gpu():
    services = compose_config([], {"GLOBAL_MODEL": "other/model", "GLOBAL_GPU": "1"})["services"]
    assert services["global"]["command"][0] == services["gateway"]["environment"]["GOPZOOM_GLOBAL_MODEL"]
    assert (services["global"]["command"][0], gpu_of(services["global"])) == ("other/model", "1")


@needs_compose
def test_deepseek_asks_for_its_key():
    with pytest.raises(ValueError, match="DEEPSEEK_API_KEY"):
        compose_config(["deepseek"], {})


def start(folder, command, **variables):
    """Runs the entry point with a `gopzoom` that prints its key. Gives that, and the log."""
    program = folder / "gopzoom"
    program.write_text('#!/bin/sh\nprintf %s "${GOPZOOM_API_KEY:-}"')
    program.chmod(0o700)
    environment = os.environ | {"GOPZOOM_DATA_DIR": str(folder), **variables}
    words = ["sh", ROOT / "deploy" / "entrypoint.sh", program, command]
    done = subprocess.run(words, env=environment, capture_output=True, text=True, check=True)
    return done.stdout, done.stderr


def test_a_key_is_generated_once_kept_private_and_never_logged(tmp_path):
    key, log = start(tmp_path, "serve", GOPZOOM_API_KEY="")
    file = tmp_path / "api-key"
    assert len(key) > 40 and key not in log and f"cat {file}" in log
    assert file.read_text().strip() == key == start(tmp_path, "serve")[0]
    assert file.stat().st_mode & 0o777 == 0o600


def test_no_key_is_generated_if_one_is_given_or_for_a_worker(tmp_path):
    assert start(tmp_path, "serve", GOPZOOM_API_KEY="mine") == ("mine", "")
    assert start(tmp_path, "worker") == ("", "")
    assert not (tmp_path / "api-key").exists()
