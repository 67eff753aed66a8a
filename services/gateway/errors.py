"""Turns each failure into a status code and a `detail` that names its cause."""

import logging

import sqlalchemy as sa
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import ValidationError
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Message

from agents.errors import EndpointError
from agents.tools.result import ToolError
from memory.embedding.model_files import ModelUnavailableError
from memory.errors import (
    CATALOG_DOWN,
    DISK_FULL,
    ConflictError,
    IndexUnavailableError,
    UnknownCollectionError,
    UnknownVideoError,
    is_disk_full,
)
from motion.errors import MediaError, MissingMediaError

log = logging.getLogger(__name__)

STATUS: dict[type[Exception], int] = {
    UnknownVideoError: 404,
    UnknownCollectionError: 404,
    ConflictError: 409,
    MediaError: 422,
    ToolError: 422,
    EndpointError: 502,
    ModelUnavailableError: 503,
    IndexUnavailableError: 503,
}
# What Starlette refuses by itself, in plain text.
PLAIN_REFUSALS = {
    400: "The Range header is malformed. Write it as `bytes=FIRST-LAST`.",
    413: "The request's body is too large for this route. Send less.",
    416: "The range starts past the end of the file. See the Content-Range header for its size.",
}


def explain(error: Exception) -> tuple[int, str]:
    if isinstance(error, HTTPException):
        return error.status_code, error.detail
    if isinstance(error, RequestValidationError | ValidationError):
        return 422, " ".join(_field_problem(problem["loc"], problem["msg"]) for problem in error.errors())
    if isinstance(error, ClientDisconnect):
        return 400, "The connection closed before the request was whole. Send it again."
    if is_disk_full(error):
        return 507, DISK_FULL
    if isinstance(error, sa.exc.OperationalError | sa.exc.TimeoutError):
        log.error("The catalog failed: %s", getattr(error, "orig", error))
        return 503, CATALOG_DOWN
    if isinstance(error, FileNotFoundError | MissingMediaError | sa.exc.IntegrityError):
        return 404, "The video's files are gone: it was deleted meanwhile, or the data folder was changed."
    for kind, status in STATUS.items():
        if isinstance(error, kind):
            return status, str(error)
    log.error("Unexpected failure", exc_info=error)
    return 500, f"An unexpected {type(error).__name__} occurred. The server's log has the details."


def as_json(start: Message) -> JSONResponse | None:
    """What to send in place of the response that this message starts, if it is a refusal in plain text."""
    headers = Headers(raw=start["headers"])
    if start["status"] not in PLAIN_REFUSALS or headers.get("content-type") == "application/json":
        return None
    kept = {name: value for name, value in headers.items() if name not in ("content-type", "content-length")}
    return JSONResponse({"detail": PLAIN_REFUSALS[start["status"]]}, start["status"], kept)


def install(app: FastAPI) -> None:
    async def respond(_: Request, error: Exception) -> JSONResponse:
        status, detail = explain(error)
        return JSONResponse({"detail": detail}, status, headers=getattr(error, "headers", None))

    known = (
        HTTPException,
        RequestValidationError,
        ValidationError,
        ClientDisconnect,
        OSError,
        sa.exc.SQLAlchemyError,
    )
    for kind in (*STATUS, *known, Exception):
        app.add_exception_handler(kind, respond)


def _field_problem(location: tuple[int | str, ...], message: str) -> str:
    field = ".".join(str(part) for part in location if part not in ("body", "query")) or "The request"
    message = message.removeprefix("Value error, ").replace(
        "String should have at least 1 character", "it is empty"
    )
    return f"{field}: {message}.".encode(errors="replace").decode()
