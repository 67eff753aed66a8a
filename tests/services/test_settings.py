from pathlib import Path

import pytest

from agents.llm.dialects import Call
from services.settings import ROLES, SettingsError, load_settings, variable_names
from services.wiring.endpoints import build_team, embedded_server
from tests.providers import Provider, synchronous

SHARED = {"AGENTS_BASE_URL": "http://shared/v1", "AGENTS_MODEL": Provider.model}


@pytest.fixture
def load(monkeypatch):
    def load(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(f"GOPZOOM_{name}", value)
        return load_settings()

    return load


def test_with_no_settings_the_agents_are_embedded_and_the_library_is_local(load):
    settings = load(API_KEY="", AGENTS_BASE_URL="", DATA_DIR="~/videos")
    assert settings.api_key is None and not settings.is_shared
    assert settings.data_dir == Path.home() / "videos"
    assert len(embedded_server(settings).status()) == 2


def test_only_the_models_of_agents_with_no_address_are_embedded(load):
    settings = load(RANKER_BASE_URL="http://a/v1", REASONING_BASE_URL="http://a/v1", MOTION_MODEL="mine")
    assert [entry["model"] for entry in embedded_server(settings).status()][1:] == ["mine"]
    assert embedded_server(load(**SHARED)) is None


def test_an_agents_own_setting_beats_the_shared_one(load):
    agents = load(**SHARED, AGENTS_CONCURRENCY="4", RANKER_CONCURRENCY="2").agents
    assert [agents[role].concurrency for role in ROLES] == [4, 4, 4, 2, 4]


@synchronous
async def test_a_key_goes_only_to_its_own_address(load):
    own = {"REASONING_BASE_URL": "http://far/v1", "REASONING_API_KEY": "far-key\n"}
    settings = load(
        **SHARED, **own, AGENTS_API_KEY="shared-key", RANKER_BASE_URL="http://open/v1", API_KEY="ours"
    )
    server = Provider()
    for agent in build_team(settings, None, server.transport).agents:
        await agent.endpoint.complete(Call([{"role": "user", "content": "Hello"}], 5))
    assert {(request.url.host, request.headers["authorization"]) for request in server.requests} == {
        ("shared", "Bearer shared-key"),
        ("far", "Bearer far-key"),
        ("open", "Bearer none"),
    }
    assert "-key" not in repr(settings)


def test_agents_with_equal_settings_share_one_limit(load):
    team = build_team(load(**SHARED, RANKER_BASE_URL="http://shared/v1/", REASONING_MODEL="other"), None)
    assert [agent.endpoint is team.global_agent.endpoint for agent in team.agents] == [True] * 4 + [False]


@pytest.mark.parametrize(
    ("variables", "sees"),
    [
        ({}, True),
        ({"REASONING_IMAGES": "false"}, False),
        ({"REASONING_MODEL": "other"}, False),
        ({"REASONING_BASE_URL": "http://far/v1"}, False),
        ({"REASONING_BASE_URL": "http://far/v1", "RANKER_BASE_URL": "http://far/v1"}, False),
        ({"REASONING_BASE_URL": "http://far/v1", "REASONING_IMAGES": "true"}, True),
    ],
)
def test_the_reasoner_sees_only_if_told_to_or_if_its_model_does_anyway(load, variables, sees):
    assert build_team(load(**SHARED, **variables), None).reasoner.sees is sees


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("GLOBAL_BASE_URL", "localhost:8000/secret"),
        ("AGENTS_BASE_URL", "http://host:secret/v1"),
        ("AGENTS_BASE_URL", "http://host/v1?key=secret"),
        ("CHROMA_URL", "http://[secret"),
        ("DATABASE_URL", "me:secret@host/gopzoom"),
        ("REASONING_API_KEY", "“secret”"),
        ("API_KEY", "secret\nsecret"),
        ("MOTION_DIALECT", "secret"),
        ("RANKER_CONCURRENCY", "0"),
        ("MAX_UPLOAD_GB", "secret"),
    ],
)
def test_a_wrong_value_is_named_and_not_shown(load, name, value):
    with pytest.raises(SettingsError, match=f"^GOPZOOM_{name}: ") as caught:
        load(**{name: value})
    assert "secret" not in str(caught.value)


def test_every_setting_is_documented():
    page = (Path(__file__).parents[2] / "docs" / "settings.md").read_text()
    names = [name for name in variable_names() if name.split("_")[1].lower() not in ROLES]
    assert [name for name in names if f"`{name.replace('GOPZOOM_AGENTS', '')}`" not in page] == []
