"""The parent's handle on the model server. It imports no model library."""

import json
import logging
import os
import secrets
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

log = logging.getLogger(__name__)

_CAN_PASS_SOCKETS = os.name == "posix"
_FIRST_PAUSE_S = 0.2
_LONGEST_PAUSE_S = 30.0


class UnsupportedPlatformError(OSError):
    """The server cannot run on this operating system."""


class Lora(NamedTuple):
    parent: str
    folder: str


class ModelServer:
    """Runs the server in a child process, and starts it again on the same port if it dies.

    The child reads its settings from a pipe and exits when that pipe closes, however the parent ends.
    It reports each change of state, and each model's device, on another pipe.
    """

    def __init__(self, models: Sequence[str], loras: Mapping[str, Lora] | None = None) -> None:
        self.base_url = ""
        self.api_key = secrets.token_urlsafe(32)
        self._models = list(dict.fromkeys(models))
        self._loras = dict(loras or {})
        self._status = self._all("waiting")
        self._stopping = threading.Event()
        self._spawning = threading.Lock()
        self._child: subprocess.Popen[bytes] | None = None
        self._settings_sent = False
        self._supervisor: threading.Thread | None = None

    def start(self) -> None:
        """Return at once. The port is already listening, so requests wait until their model is ready."""
        if self._supervisor is not None:
            return
        if not _CAN_PASS_SOCKETS:
            raise UnsupportedPlatformError(
                "The embedded model server does not run on Windows. Run gopzoom in WSL 2 or Docker, or set "
                "GOPZOOM_AGENTS_BASE_URL to a model server of your own."
            )
        listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.base_url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        self._stopping.clear()
        self._supervisor = threading.Thread(target=self._supervise, args=[listener], daemon=True)
        self._supervisor.start()

    def stop(self) -> None:
        with self._spawning:
            self._stopping.set()
            if self._child is not None:
                self._child.kill()  # It holds nothing that needs saving.
        if self._supervisor is not None:
            self._supervisor.join()
        self._supervisor = None
        self._status = self._all("waiting")

    def forget(self) -> None:
        """Empty the caches of frames and prompts. They are keyed by content, not by video."""
        with suppress(OSError, ValueError):  # a child that has ended has forgotten
            if self._child and self._child.stdin and self._settings_sent:
                os.write(self._child.stdin.fileno(), b"\n")

    def status(self) -> list[dict[str, Any]]:
        """Each model's `model`, `state`, download `progress` and `error`, as last reported."""
        return [dict(entry) for entry in self._status]

    @property
    def pid(self) -> int | None:
        return self._child.pid if self._child else None

    def _supervise(self, listener: socket.socket) -> None:
        pause_s = _FIRST_PAUSE_S
        with listener:
            while True:
                started = time.monotonic()
                try:
                    with self._spawning:
                        if self._stopping.is_set():
                            return
                        self._settings_sent = False
                        self._child = child = _spawn(listener)
                except OSError as error:
                    log.error(cause := f"The model server could not be started ({error}) and is tried again.")
                else:
                    self._follow(child, listener)
                    cause = f"The model server ended with code {child.returncode} and is starting again."
                self._status = self._all("failed", f"{cause} If this repeats, check the free memory.")
                lasted = time.monotonic() - started > 2 * _LONGEST_PAUSE_S
                pause_s = _FIRST_PAUSE_S if lasted else min(2 * pause_s, _LONGEST_PAUSE_S)
                self._stopping.wait(pause_s)

    def _follow(self, child: subprocess.Popen[bytes], listener: socket.socket) -> None:
        """Send the child its settings, then record its reports until it ends."""
        offer = {"models": self._models, "loras": self._loras}
        settings = offer | {"api_key": self.api_key, "socket": listener.fileno()}
        self._status = self._all("waiting")
        with suppress(BrokenPipeError), child:
            if child.stdin and child.stdout:
                child.stdin.write(json.dumps(settings).encode() + b"\n")
                child.stdin.flush()
                self._settings_sent = True
                for line in child.stdout:
                    with suppress(ValueError):  # A line cut short by the child's death.
                        report = json.loads(line)
                        self._status = report.get("status", self._status)
                        if "log" in report:
                            log.log(*report["log"])

    def _all(self, state: str, error: str | None = None) -> list[dict[str, Any]]:
        names = [*self._models, *self._loras]
        return [{"model": name, "state": state, "progress": None, "error": error} for name in names]


def _spawn(listener: socket.socket) -> subprocess.Popen[bytes]:
    # The parent's import path, not the working directory, decides what `services` means.
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "services.model_server"],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        pass_fds=[listener.fileno()],
        start_new_session=True,  # Ctrl-C goes to the parent, which may still have calls to finish.
    )
