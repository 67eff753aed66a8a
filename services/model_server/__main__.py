"""The child process that `ModelServer` starts."""

import json
import logging
import os
import socket
import sys
import threading
from typing import Any

import uvicorn

from memory.embedding import devices
from services.model_server.app import create_app
from services.model_server.process import Lora
from services.model_server.registry import Registry


def main() -> None:
    settings = json.loads(sys.stdin.readline())
    # The pipe to the parent carries reports only: whatever a library prints goes to stderr.
    reports = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def report(**fields: Any) -> None:
        reports.write(json.dumps(fields) + "\n")

    class ToParent(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            report(log=[record.levelno, record.getMessage()])

    devices.log.addHandler(ToParent())
    devices.log.setLevel(logging.INFO)
    registry = Registry(settings["models"], lambda status: report(status=status))
    threading.Thread(target=_follow_parent, args=[registry], daemon=True).start()
    for name, lora in settings["loras"].items():
        registry.offer(name, Lora(*lora))
    for name in settings["models"][:1]:
        registry.get(name)
    # Outlasts the client's idle connections, so that a request is never sent down one being closed.
    config = uvicorn.Config(
        create_app(registry, settings["api_key"]), log_level="warning", timeout_keep_alive=600
    )
    uvicorn.Server(config).run([socket.socket(fileno=settings["socket"])])


def _follow_parent(registry: Registry) -> None:
    """A byte from the parent empties the caches, and the end of its pipe ends the server."""
    while os.read(sys.stdin.fileno(), 1):
        registry.forget()
    os._exit(0)


if __name__ == "__main__":
    main()
