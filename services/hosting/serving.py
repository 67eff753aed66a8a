"""Runs the gateway: in the foreground for `serve`, or in a thread for the length of one command."""

import asyncio
import logging
import os
import secrets
import signal
import socket
import sys
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager
from types import FrameType

import uvicorn

from services.gateway.app import create_app
from services.gateway.guard import Access, is_loopback
from services.hosting.ownership import Address, own, publish, withdraw
from services.settings import Settings, SettingsError
from services.wiring.runtime import Models, Runtime, open_runtime

log = logging.getLogger(__name__)
GRACE_S = 5  # for requests in progress
SWITCH_S = 0.001  # after each system call, the event loop may wait this long for each busy thread
EXIT_S = 9  # for everything, as containers are killed after 10


class Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Unlike uvicorn's, this does not raise the signal again, so the runtime is closed after it."""
        if threading.current_thread() is threading.main_thread():
            _on_stop_signal(self.handle_exit)
        yield


def serve(settings: Settings, host: str, port: int, *, ingests: bool) -> None:
    key = settings.api_key.get_secret_value() if settings.api_key else None
    if not (key or is_loopback(host)):
        raise SettingsError(
            f"Listening on {host} opens the library to the network. Set GOPZOOM_API_KEY first."
        )
    if not ingests and not settings.is_shared:
        raise SettingsError(
            "--no-ingest leaves ingest to workers. Set GOPZOOM_DATABASE_URL and GOPZOOM_CHROMA_URL."
        )
    hosts = [name.strip().lower() for name in settings.allowed_hosts.split(",") if name.strip()]
    if hosts and not key:
        raise SettingsError(
            "GOPZOOM_ALLOWED_HOSTS opens the library to whoever reaches a proxy. Set GOPZOOM_API_KEY first."
        )

    async def run(access: Access) -> None:
        runtime = open_runtime(settings, Models.named_in(settings), ingests=ingests, warm=True)
        async with _gateway(runtime, host, port, access, GRACE_S) as (server, listener, address):
            publish(settings.data_dir, address)
            log.info("gopzoom is serving at %s", address.url)
            await server.serve([listener])

    sys.setswitchinterval(SWITCH_S)
    with own(settings.data_dir):
        asyncio.run(run(Access(key, is_loopback(host), hosts)))


@contextmanager
def temporary_gateway(
    settings: Settings, models: Models | None = None, *, ingests: bool, answers: bool = True
) -> Iterator[Address]:
    """A gateway on a free loopback port. At the end it waits for the requests of other commands.

    Without `answers` it starts no model server, so it keeps its address to itself and the others wait.
    """
    key = settings.api_key.get_secret_value() if settings.api_key else secrets.token_urlsafe(32)
    started: Future[tuple[Server, Address]] = Future()

    async def run() -> None:
        try:
            ours = models or Models.named_in(settings)
            runtime = open_runtime(settings, ours, ingests=ingests, warm=False, answers=answers)
            async with _gateway(runtime, "127.0.0.1", 0, Access(key), None) as (server, listener, address):
                if answers:
                    publish(settings.data_dir, address)
                started.set_result((server, address))
                await server.serve([listener])
        except BaseException as error:
            if started.done():
                raise
            started.set_exception(error)

    with own(settings.data_dir):
        thread = threading.Thread(target=asyncio.run, args=[run()], name="gateway", daemon=True)
        thread.start()
        server, address = started.result()
        patience_s = None
        try:
            yield address
        except KeyboardInterrupt:
            server.config.timeout_graceful_shutdown, patience_s = 1, EXIT_S
            raise
        finally:
            withdraw(settings.data_dir)
            server.should_exit = True
            thread.join(patience_s)


async def work(settings: Settings) -> None:
    """Ingest videos for a gateway elsewhere, until told to stop."""
    if not settings.is_shared:
        raise SettingsError(
            "A worker needs PostgreSQL and a ChromaDB server. Set GOPZOOM_DATABASE_URL, GOPZOOM_CHROMA_URL."
        )
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    _on_stop_signal(lambda *_: loop.call_soon_threadsafe(stop.set))
    async with open_runtime(settings, Models.named_in(settings), ingests=True, warm=False):
        log.info("The worker is waiting for videos")
        await stop.wait()


@asynccontextmanager
async def _gateway(
    opening: AbstractAsyncContextManager[Runtime], host: str, port: int, access: Access, grace_s: int | None
) -> AsyncIterator[tuple[Server, socket.socket, Address]]:
    """The port is taken first, so that a busy one is reported at once."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        raise SettingsError(
            f"Cannot listen on {host}:{port} ({error.strerror}). Choose another --port."
        ) from None
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        async with opening as runtime:
            app = create_app(runtime, access, lambda: server.should_exit)
            server: Server = Server(
                uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=grace_s)
            )
            name = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
            yield server, listener, Address(f"http://{name}:{listener.getsockname()[1]}", access.api_key)


def _on_stop_signal(stop: Callable[[int, FrameType | None], object]) -> None:
    """What has not ended in time, such as a model's download, is cut off: the library survives a kill."""

    def handle(number: int, frame: FrameType | None) -> None:
        stop(number, frame)
        deadline = threading.Timer(EXIT_S, os._exit, [0])
        deadline.daemon = True
        deadline.start()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handle)
