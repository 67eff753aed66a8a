"""Gives each agent its endpoint, starting the embedded model server for those that have none."""

from functools import cache

import httpx2

from agents.llm.endpoint import Endpoint, EndpointConfig
from agents.roles.caption_agent import CaptionAgent
from agents.roles.global_agent import GlobalAgent
from agents.roles.motion_agent import MotionAgent
from agents.roles.ranker import Ranker
from agents.roles.reasoner import Reasoner
from agents.roles.team import Team
from services.model_server.process import Lora, ModelServer
from services.settings import EMBEDDED_MODELS, ROLES, Role, Settings, SettingsError

EMBEDDED_TIMEOUT_S = 3600.0  # a call may wait for a model to download


def embedded_server(settings: Settings) -> ModelServer | None:
    models = {role: _embedded_model(settings, role) for role in ROLES if not settings.agents[role].base_url}
    loras = {}
    for role, adapter in settings.adapters.items():
        if role in models:
            if refusal := adapter.refusal(models[role]):
                raise SettingsError(f"GOPZOOM_{role.upper()}_ADAPTER: {refusal}.")
            loras[adapter.name] = Lora(models[role], str(adapter.folder))
    return ModelServer(list(models.values()), loras) if models else None


def build_team(
    settings: Settings, server: ModelServer | None, transport: httpx2.AsyncBaseTransport | None = None
) -> Team:
    """Agents with equal settings share an endpoint, and so its concurrency limit."""
    configs = {role: _config(settings, role, server) for role in ROLES}
    endpoint = cache(lambda config: Endpoint(config, transport))
    sees = settings.reasoning_images
    if sees is None:  # only where the same model is sent frames anyway
        place = {role: (config.base_url, config.model) for role, config in configs.items()}
        sees = place["reasoning"] in (place["global"], place["caption"], place["motion"])
    return Team(
        GlobalAgent(endpoint(configs["global"])),
        CaptionAgent(endpoint(configs["caption"])),
        MotionAgent(endpoint(configs["motion"])),
        Ranker(endpoint(configs["ranker"])),
        Reasoner(endpoint(configs["reasoning"]), sees=sees, thinks=settings.reasoning_thinking),
    )


def _config(settings: Settings, role: Role, server: ModelServer | None) -> EndpointConfig:
    agent = settings.agents[role]
    values = agent.model_dump(exclude_none=True, exclude={"api_key"})
    values["adapter"] = settings.adapters.get(role)
    if agent.base_url or not server:
        return EndpointConfig(**values, api_key=agent.api_key.get_secret_value() if agent.api_key else None)
    values |= {"model": _embedded_model(settings, role), "dialect": "embedded"}
    return EndpointConfig(
        server.base_url, api_key=server.api_key, **{"timeout_s": EMBEDDED_TIMEOUT_S, **values}
    )


def _embedded_model(settings: Settings, role: Role) -> str:
    return settings.agents[role].model or EMBEDDED_MODELS[role]
