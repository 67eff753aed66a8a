"""The server's HTTP routes, in OpenAI's format."""

import asyncio
import json
import logging
import secrets
import time
from collections.abc import AsyncIterator
from typing import Any

from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from services.model_server.generation import Piece, generate
from services.model_server.protocol import ChatRequest, RequestError
from services.model_server.registry import Registry
from services.model_server.scheduler import Job, Scheduler

log = logging.getLogger(__name__)


def create_app(registry: Registry, api_key: str) -> Starlette:
    scheduler = Scheduler()

    def authorise(http: Request) -> None:
        sent = http.headers.get("authorization", "")
        if not secrets.compare_digest(sent.encode(), f"Bearer {api_key}".encode()):
            raise RequestError("The API key is missing or wrong; send it as a bearer token.", 401)

    def list_models(http: Request) -> Response:
        authorise(http)
        common = {"object": "model", "created": 0, "owned_by": "gopzoom"}
        models = [
            {"id": name, "max_model_len": registry.context_tokens(name), **common} for name in registry.names
        ]
        for model in models:
            if lora := registry.loras.get(str(model["id"])):
                model["parent"] = lora.parent
        return JSONResponse({"object": "list", "data": models})

    async def chat(http: Request) -> Response:
        authorise(http)
        request = _parse(await http.body())
        model = await asyncio.wrap_future(registry.get(request.model))
        loop = asyncio.get_running_loop()
        inbox: asyncio.Queue[Piece | Exception] = asyncio.Queue()
        job = scheduler.submit(
            generate(model, request),
            request.priority,
            lambda result: loop.call_soon_threadsafe(inbox.put_nowait, result),
            model.device,
        )
        pieces = _pieces(http, job, inbox)
        head = {"id": f"chatcmpl-{secrets.token_hex(8)}", "created": int(time.time()), "model": request.model}
        if not request.stream:
            return JSONResponse(head | _whole([piece async for piece in pieces]))
        first = await anext(pieces)  # A refused request still gets its status code.
        with_usage = bool(request.stream_options and request.stream_options.include_usage)
        return StreamingResponse(_events(head, first, pieces, with_usage), media_type="text/event-stream")

    async def refuse(_: Request, error: Exception) -> Response:
        body = _error(error)
        return JSONResponse(body, body["error"]["code"])

    routes = [Route("/v1/models", list_models), Route("/v1/chat/completions", chat, methods=["POST"])]
    return Starlette(routes=routes, exception_handlers={RequestError: refuse, ClientDisconnect: refuse})


def _parse(body: bytes) -> ChatRequest:
    try:
        return ChatRequest.model_validate_json(body)
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:5])
        raise RequestError(f"The request is not valid. {'; '.join(problems)}") from error


async def _pieces(http: Request, job: Job, inbox: asyncio.Queue[Piece | Exception]) -> AsyncIterator[Piece]:
    """The job's output, until it ends or its client hangs up."""

    async def cancel_on_disconnect() -> None:
        await http.receive()  # The body has been read, so the next message is the disconnection.
        job.cancelled = True
        inbox.put_nowait(RequestError("The client hung up.", 499))

    watcher = asyncio.create_task(cancel_on_disconnect())
    try:
        while isinstance(result := await inbox.get(), Piece):
            yield result
            if result.finish_reason:
                return
        if isinstance(result, RequestError):
            raise result
        log.error("A model call failed", exc_info=result)
        raise RequestError(f"The model failed: {result!r}", 500)
    finally:
        job.cancelled = True
        watcher.cancel()


def _whole(pieces: list[Piece]) -> dict[str, Any]:
    message = {"role": "assistant", "content": "".join(piece.text for piece in pieces)}
    choices = [{"message": message, **_choice(pieces)}]
    return {"object": "chat.completion", "choices": choices, "usage": pieces[-1].usage}


async def _events(
    head: dict[str, Any], piece: Piece, rest: AsyncIterator[Piece], with_usage: bool
) -> AsyncIterator[str]:
    def event(body: dict[str, Any]) -> str:
        return f"data: {json.dumps(body)}\n\n"

    def delta(piece: Piece, **more: str) -> str:
        return event(head | {"choices": [{"delta": {"content": piece.text, **more}, **_choice([piece])}]})

    head = head | {"object": "chat.completion.chunk"}
    yield delta(piece, role="assistant")
    try:
        async for piece in rest:
            yield delta(piece)
    except RequestError as error:
        yield event(_error(error))
        return
    if with_usage:
        yield event(head | {"choices": [], "usage": piece.usage})
    yield "data: [DONE]\n\n"


def _choice(pieces: list[Piece]) -> dict[str, Any]:
    scored = [piece.logprobs for piece in pieces if piece.logprobs]
    logprobs = {"content": scored} if scored else None
    return {"index": 0, "logprobs": logprobs, "finish_reason": pieces[-1].finish_reason}


def _error(error: Exception) -> dict[str, Any]:
    status = error.status if isinstance(error, RequestError) else 400
    kind = "BadRequestError" if status < 500 else "InternalServerError"
    return {"error": {"message": str(error), "type": kind, "param": None, "code": status}}
