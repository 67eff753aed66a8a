"""The model server's own code, run in this process, so that an adapter is scored as it will be served."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar, cast

import httpx2
import torch
from joblib import Memory
from numpy.random import Generator

from agents.llm.adapter import Adapter
from agents.llm.endpoint import Endpoint, EndpointConfig
from agents.llm.prompt import fingerprint
from agents.roles.agent import Agent
from services.model_server.app import create_app
from services.model_server.caching_model import CachingModel
from services.model_server.frames import FrameEncoder
from services.model_server.plain_model import PlainModel
from services.model_server.process import Lora
from services.model_server.protocol import ImageUrl, RequestError
from services.model_server.registry import Registry
from services.training.batch import Batch, PlainBatch
from services.training.dataset import TrainingError
from services.training.packing import PackedBatch
from services.wiring.endpoints import EMBEDDED_TIMEOUT_S

Role = TypeVar("Role", bound=Agent)
Function = TypeVar("Function", bound=Callable[..., object])
_KEY = "unused"  # no socket is opened


class InProcessServer:
    def __init__(self, name: str, cache: Path, device: str) -> None:
        self.name = name
        self._memory = Memory(cache / fingerprint([name]), verbose=0)
        self._registry = Registry([name], lambda _: None, device)
        self._app = create_app(self._registry, _KEY)
        try:
            self.model = self._registry.get(name).result()
        except RequestError as error:
            raise TrainingError(str(error)) from None
        if not self.model.sees:
            raise TrainingError(f"{name} reads text only. Give --model a vision-language model.")
        if isinstance(self.model, CachingModel) and self.model.frames:
            self._keep_features(self.model.frames)

    def kept(self, function: Function) -> Function:
        """The function, with its results kept on disk for a run that resumes."""
        return cast(Function, self._memory.cache(function))

    def batch(self, rng: Generator, thinning: int) -> Batch:
        if isinstance(self.model, CachingModel):
            return PackedBatch(self.model, rng, thinning)
        assert isinstance(self.model, PlainModel)
        return PlainBatch(self.model)

    def agent(self, role: type[Role], adapter: Adapter | None = None) -> Role:
        if adapter and adapter.name not in self._registry.loras:
            self._registry.offer(adapter.name, Lora(self.name, str(adapter.folder)))
        config = EndpointConfig(
            "http://server/v1",
            self.name,
            _KEY,
            "embedded",
            size="small",
            timeout_s=EMBEDDED_TIMEOUT_S,
            adapter=adapter,
        )
        return role(Endpoint(config, httpx2.ASGITransport(self._app)))

    def _keep_features(self, frames: FrameEncoder) -> None:
        encode, device = frames.encode, self.model.embedding.weight.device

        @self.kept
        def features(url: str) -> object:
            return encode(ImageUrl(url=url)).cpu().float().numpy()

        frames.encode = lambda image: torch.as_tensor(features(image.url), device=device)
