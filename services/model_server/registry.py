"""The models that the server offers, each fetched and loaded once, in the background."""

import json
import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memory.embedding import runtime
from memory.embedding.devices import choose_device
from memory.embedding.model_files import fetch_model
from services.model_server.process import Lora
from services.model_server.protocol import RequestError

if TYPE_CHECKING:
    from services.model_server.chat_model import ChatModel

log = logging.getLogger(__name__)

# Models that claim longer contexts would need more memory for them than one machine has to spare.
_LONGEST_CONTEXT = 32768


class Registry:
    def __init__(
        self, names: Sequence[str], report: Callable[[list[dict[str, Any]]], None], device: str | None = None
    ) -> None:
        """Without a `device`, one is chosen for each model."""
        self.loras: dict[str, Lora] = {}
        self._report, self._device = report, device
        self._lock = threading.RLock()
        self._loads: dict[str, Future[ChatModel]] = {}
        self._status: dict[str, dict[str, Any]] = {}
        for name in names:
            self.offer(name)

    @property
    def names(self) -> list[str]:
        return list(self._status)

    def offer(self, name: str, lora: Lora | None = None) -> None:
        self._status[name] = {"model": name, "state": "waiting", "progress": None, "error": None}
        if lora:
            self.loras[name] = lora

    def get(self, name: str) -> "Future[ChatModel]":
        """The model, once it is ready. One that failed is tried again, since the network may be back."""
        if name not in self.names:
            raise RequestError(f"The model {name!r} is not served here; choose from {self.names}.", 404)
        with self._lock:
            load = self._loads.get(name)
            if load is None or (load.done() and load.exception()):
                load = self._loads[name] = Future()
                load.set_running_or_notify_cancel()  # No waiter may cancel it for the others.
                threading.Thread(target=self._load, args=[name, load], daemon=True).start()
            return load

    def forget(self) -> None:
        for load in list(self._loads.values()):
            if load.done() and not load.exception():
                load.result().forget()

    def context_tokens(self, name: str) -> int | None:
        """Read from the model's configuration alone, without loading it. None if that cannot be had."""
        try:
            return _context_tokens(fetch_model(self._base_of(name), only="config.json"))
        except Exception:  # A chat request reports the cause.
            return None

    def _base_of(self, name: str) -> str:
        return self.loras[name].parent if name in self.loras else name

    def _load(self, name: str, load: "Future[ChatModel]") -> None:
        try:
            lora = self.loras.get(name)
            base = self.get(lora.parent).result() if lora else None
            folder = fetch_model(self._base_of(name), lambda share: self._set(name, "downloading", share))
            self._set(name, "loading")
            with runtime.LOADING:
                from services.model_server.loading import load_chat_model, serving_bytes

                tokens = _context_tokens(folder)
                device = self._device or choose_device(name, serving_bytes(folder, tokens))
                model = load_chat_model(folder, tokens, device, lora and Path(lora.folder), base)
        except Exception as error:
            message = f"The model {name!r} failed to load: {error}"
            log.error(message)
            self._set(name, "failed", error=message)
            load.set_exception(RequestError(message, 503))
        else:
            self._set(name, "ready")
            load.set_result(model)

    def _set(self, name: str, state: str, progress: float | None = None, error: str | None = None) -> None:
        with self._lock:
            self._status[name].update(state=state, progress=progress, error=error)
            self._report(list(self._status.values()))


def _context_tokens(folder: Path) -> int:
    config = json.loads((folder / "config.json").read_bytes())
    text = config.get("text_config") or config
    stated = text.get("max_position_embeddings") or text.get("n_positions") or _LONGEST_CONTEXT
    return min(int(stated), _LONGEST_CONTEXT)
