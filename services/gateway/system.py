"""Routes about the service itself."""

from typing import Any, get_args

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from memory.records import Status
from services.gateway.dependencies import RuntimeDep
from services.gateway.guard import COOKIE
from services.monitoring import metrics

router = APIRouter(tags=["system"])


@router.get("/health")
async def health() -> dict[str, str]:
    """200 once the gateway serves. It needs no key."""
    return {"status": "ok"}


@router.get("/models")
async def models(runtime: RuntimeDep) -> dict[str, list[dict[str, Any]]]:
    """The embedded models, each with its `state` and the `progress` of its first download."""
    return {"models": runtime.model_server.status() if runtime.model_server else []}


@router.post("/session", status_code=204)
async def start_session(request: Request, response: Response) -> None:
    """Set the cookie with which a browser's `<video>` and `<img>` elements can read the media routes."""
    secure = request.url.scheme == "https"
    response.set_cookie(
        COOKIE, request.app.state.access.cookie, httponly=True, samesite="strict", secure=secure
    )


@router.delete("/session", status_code=204)
async def end_session(response: Response) -> None:
    """Remove that cookie from the browser. The cookie itself is enough to call this."""
    response.delete_cookie(COOKIE, httponly=True, samesite="strict")


@router.get("/metrics", response_class=Response)
def get_metrics(runtime: RuntimeDep) -> Response:
    """Prometheus metrics."""
    counts = runtime.library.catalog.count_by_status()
    for status in get_args(Status):
        metrics.videos.labels(status).set(counts.get(status, 0))
    metrics.free_bytes.set(runtime.library.folder.free_bytes())
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)
