"""Assembles the gateway."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi.security import HTTPBearer
from starlette.types import ASGIApp

from memory.library import Library
from services import web
from services.gateway import (
    contents,
    errors,
    examples,
    exports,
    media,
    questions,
    speakers,
    system,
    tools,
    videos,
)
from services.gateway.guard import Access, Guard
from services.gateway.schemas import Problem
from services.wiring.runtime import Runtime

log = logging.getLogger(__name__)

JSON_BYTES = 2_000_000
TIDY_EVERY_S = 60


class Gateway(FastAPI):
    def build_middleware_stack(self) -> ASGIApp:
        """`add_middleware` would put the guard inside FastAPI's own refusals and error replies."""
        return Guard(super().build_middleware_stack(), self.state.access)


def create_app(runtime: Runtime, access: Access, is_closing: Callable[[], bool] = lambda: False) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Runtime]]:
        runtime.library.folder.drop_exports()
        tidying = asyncio.create_task(_tidy(runtime.library))
        yield {"runtime": runtime}
        tidying.cancel()

    app = Gateway(
        title="gopzoom",
        version=version("gopzoom"),
        description="Ask questions about long videos and see the moments that prove each answer.",
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        max_body_size=JSON_BYTES,
        # `Guard` checks the key; this only gives the OpenAPI page a place to enter it.
        dependencies=[Depends(HTTPBearer(auto_error=False))] if access.api_key else [],
        responses={"4XX": {"model": Problem}, "5XX": {"model": Problem}},
    )
    app.state.access, app.state.is_closing = access, is_closing
    errors.install(app)
    examples.install(app)
    web.install(app)
    for module in (videos, contents, speakers, media, questions, tools, exports, system):
        app.include_router(module.router)
    return app


async def _tidy(library: Library) -> None:
    while True:
        try:
            await asyncio.to_thread(library.tidy)
        except Exception:  # the database may be back by the next round
            log.exception("Tidying the data folder failed")
        await asyncio.sleep(TIDY_EVERY_S)
