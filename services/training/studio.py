"""The model server's own code, run in this process, so that an adapter is scored as it will be served."""

from pathlib import Path
from typing import TypeVar

import httpx2
from joblib import Memory

from agents.adapter import Adapter
from agents.agent import Agent
from agents.endpoint import Endpoint, EndpointConfig
from services.model_server.app import create_app
from services.model_server.caching_model import CachingModel
from services.model_server.process import Lora
from services.model_server.protocol import ImageUrl, RequestError
from services.model_server.shelf import Shelf
from services.staffing import EMBEDDED_TIMEOUT_S
from services.training.material import TrainingError

Role = TypeVar("Role", bound=Agent)
_KEY = "unused"  # no socket is opened


class Studio:
    def __init__(self, name: str, cache: Path) -> None:
        self.name = name
        self.cache = Memory(cache, verbose=0)
        self._shelf = Shelf([name], report=lambda _: None)
        self._app = create_app(self._shelf, _KEY)
        try:
            model = self._shelf.get(name).result()
        except RequestError as error:
            raise TrainingError(str(error)) from None
        if not (isinstance(model, CachingModel) and model.frames):
            raise TrainingError(f"{name} cannot be trained here. Give --model a SmolVLM or Idefics3 model.")
        self.model, self.frames = model, model.frames
        encode = self.frames.encode

        @self.cache.cache
        def features(url: str) -> object:
            return encode(ImageUrl(url=url)).cpu().float().numpy()

        self.frames.encode = lambda image: model.embedding.weight.new_tensor(features(image.url))

    def agent(self, role: type[Role], adapter: Adapter | None = None) -> Role:
        if adapter and adapter.name not in self._shelf.loras:
            self._shelf.offer(adapter.name, Lora(self.name, str(adapter.folder)))
        config = EndpointConfig(
            "http://studio/v1",
            self.name,
            _KEY,
            "embedded",
            small=True,
            timeout_s=EMBEDDED_TIMEOUT_S,
            adapter=adapter,
        )
        return role(Endpoint(config, httpx2.ASGITransport(self._app)))
