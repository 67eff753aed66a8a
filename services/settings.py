"""Settings, read from `GOPZOOM_*` environment variables."""

import os
import re
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from platformdirs import user_data_path
from pydantic import AfterValidator, BaseModel, Field, PositiveFloat, PositiveInt, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from agents.llm.adapter import Adapter, Task
from memory.embedding.devices import DEVICE_NAMES

Role = Literal["global", "caption", "motion", "ranker", "reasoning"]
ROLES: tuple[Role, ...] = ("global", "caption", "motion", "ranker", "reasoning")
VISION_MODEL = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
TEXT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
EMBEDDED_MODELS = dict(zip(ROLES, [VISION_MODEL] * 3 + [TEXT_MODEL] * 2, strict=True))


def _url(text: str) -> str:
    with suppress(ValueError):
        url = urlsplit(text := text.strip())
        if re.fullmatch(r"https?://[^\s?#]+", text) and url.hostname and url.port != 0:
            return text.rstrip("/")
    raise ValueError("Give an address such as http://localhost:8001/v1, with no query")


def _key(key: SecretStr) -> SecretStr:
    """A key read from a file often ends in a line break."""
    if not re.fullmatch(r"[ -~]+", text := key.get_secret_value().strip()):
        raise ValueError("A key travels in an HTTP header, so it must be one line of ASCII")
    return SecretStr(text)


def _database_url(url: SecretStr) -> SecretStr:
    if not re.match(r"(postgres(ql)?(\+\w+)?|sqlite)://", url.get_secret_value()):
        raise ValueError("Give an address such as postgresql://user:password@host/gopzoom")
    return url


def _device(name: str) -> str:
    if not re.fullmatch(DEVICE_NAMES, name := name.strip().lower()):
        raise ValueError("Give auto, cpu, mps, cuda, or one card as in cuda:1")
    return name


def _adapter_folder(task: Task, folder: Path) -> Path:
    adapter = Adapter.open(folder.expanduser().absolute())
    if adapter.manifest.task != task:
        raise ValueError(f"This is a {adapter.manifest.task} adapter. Give one from `gopzoom train {task}`")
    return adapter.folder


Url = Annotated[str, AfterValidator(_url)]
Key = Annotated[SecretStr, AfterValidator(_key)]


class SettingsError(ValueError):
    """A setting is wrong, or is missing for what was asked."""


class AgentSettings(BaseModel):
    base_url: Url | None = None
    model: str | None = None
    api_key: Key | None = None
    dialect: Literal["vllm", "sglang", "llamacpp", "deepseek", "openai", "ollama", "generic"] | None = None
    size: Literal["small", "large"] | None = None
    context_tokens: Annotated[int, Field(ge=1024)] | None = None
    max_images: PositiveInt | None = None
    concurrency: PositiveInt | None = None
    timeout_s: PositiveFloat | None = None


class _AgentVariables(BaseSettings, AgentSettings):
    model_config = SettingsConfigDict(env_ignore_empty=True)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="GOPZOOM_", env_ignore_empty=True)

    data_dir: Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())] = user_data_path(
        "gopzoom"
    )
    api_key: Key | None = None
    allowed_hosts: str = ""
    database_url: Annotated[SecretStr, AfterValidator(_database_url)] | None = None
    chroma_url: Url | None = None

    device: Annotated[str, AfterValidator(_device)] = "auto"
    """Only checked here: `memory.embedding.devices` reads it, in the model server's process too."""
    picture_embedder: str = "google/siglip2-base-patch16-224"
    text_embedder: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    speech_model: str = "openai/whisper-base"
    speech_base_url: Url | None = None
    speech_api_key: Key | None = None
    read_screen: bool = True
    reasoning_images: bool | None = None
    reasoning_thinking: bool = True
    background_pages: bool = True
    global_adapter: Annotated[Path, AfterValidator(partial(_adapter_folder, "grounding"))] | None = None
    motion_adapter: Annotated[Path, AfterValidator(partial(_adapter_folder, "motion"))] | None = None

    concurrent_ingests: PositiveInt = 1
    max_upload_gb: PositiveFloat = 200
    reserve_gb: Annotated[float, Field(ge=0)] = 1
    clip_cache_gb: Annotated[float, Field(ge=0)] = 1
    max_queued_videos: PositiveInt = 10_000
    max_questions: PositiveInt = 128

    agents: dict[Role, AgentSettings] = Field(default_factory=dict, validation_alias="GOPZOOM_AGENT_TABLE")

    @property
    def catalog_url(self) -> str:
        return self._database("catalog.db")

    @property
    def jobs_url(self) -> str:
        return self._database("jobs.db")

    @property
    def adapters(self) -> dict[Role, Adapter]:
        folders: dict[Role, Path | None] = {"global": self.global_adapter, "motion": self.motion_adapter}
        return {role: Adapter.open(folder) for role, folder in folders.items() if folder}

    @property
    def is_shared(self) -> bool:
        """Whether several processes may use the library at once."""
        return bool(self.database_url and self.chroma_url)

    def _database(self, file: str) -> str:
        return (
            self.database_url.get_secret_value() if self.database_url else f"sqlite:///{self.data_dir / file}"
        )


def load_settings() -> Settings:
    shared = _agent_variables("AGENTS")
    agents = {role: inherit(_agent_variables(role.upper()), shared) for role in ROLES}
    try:
        return Settings().model_copy(update={"agents": agents})
    except ValidationError as error:
        raise _explained(error, "GOPZOOM_") from None


def variable_names() -> list[str]:
    names = [name for name in Settings.model_fields if name != "agents"]
    names += [f"{agent}_{name}" for agent in ("agents", *ROLES) for name in AgentSettings.model_fields]
    return [f"GOPZOOM_{name.upper()}" for name in names]


def unknown_variables() -> list[str]:
    """Those in the environment that look like settings and are none."""
    return sorted(
        {name.upper() for name in os.environ if name.upper().startswith("GOPZOOM_")} - {*variable_names()}
    )


def inherit(own: AgentSettings, shared: AgentSettings) -> AgentSettings:
    """An agent with an address of its own takes only the model's name from the shared settings."""
    inherited = shared.model_dump(exclude_none=True, include={"model"} if own.base_url else None)
    return AgentSettings(**inherited | own.model_dump(exclude_none=True))


def _agent_variables(name: str) -> AgentSettings:
    try:
        return _AgentVariables(_env_prefix=f"GOPZOOM_{name}_")  # type: ignore[call-arg]
    except ValidationError as error:
        raise _explained(error, f"GOPZOOM_{name}_") from None


def _explained(error: ValidationError, prefix: str) -> SettingsError:
    """Without the values, which may be keys."""
    problems = ((str(e["loc"][0]).upper(), e["msg"].removeprefix("Value error, ")) for e in error.errors())
    return SettingsError(" ".join(f"{prefix}{name}: {problem}." for name, problem in problems))
