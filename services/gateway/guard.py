"""Decides who may call, before any body is read, and logs and times each request."""

import hashlib
import hmac
import ipaddress
import logging
import re
import time
import uuid
from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from services.gateway import errors
from services.monitoring import logs, metrics

log = logging.getLogger(__name__)

COOKIE = "gopzoom_media"
PUBLIC = re.compile(r"/|/health|/docs|/openapi\.json|/static/.*")
MEDIA = re.compile(r"/videos/\w+/(frame|clip|thumbnail|source|transcript)")
PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-real-ip")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@dataclass(frozen=True)
class Access:
    api_key: str | None = None
    loopback_only: bool = True
    allowed_hosts: Collection[str] = ()

    @property
    def cookie(self) -> str:
        """Opens media only, and does not give the key away: browsers send cookies to every port of a host."""
        return hmac.new((self.api_key or "").encode(), b"media", hashlib.sha256).hexdigest()

    def refusal(self, request: HTTPConnection) -> tuple[int, str] | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if self.loopback_only and not (
            is_loopback(_name(f"//{host}")) or _name(f"//{host}") in self.allowed_hosts
        ):
            return 403, "This Host is not served. Use localhost, or add the name to GOPZOOM_ALLOWED_HOSTS."
        foreign = origin and origin.partition("://")[2] != host and _name(origin) not in self.allowed_hosts
        if self.loopback_only and foreign:
            return (
                403,
                "Pages of another origin may not call this server. Open the page that it serves itself.",
            )
        if not self.api_key and any(name in request.headers for name in PROXY_HEADERS):
            return 403, "A proxy opens the library to whoever reaches it. Set GOPZOOM_API_KEY first."
        path, method = request.scope["path"], request.scope["method"]
        if not self.api_key or PUBLIC.fullmatch(path):
            return None
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and hmac.compare_digest(token.encode("latin-1"), self.api_key.encode()):
            return None
        reads_media = method in ("GET", "HEAD") and MEDIA.fullmatch(path)
        if (reads_media or (method, path) == ("DELETE", "/session")) and hmac.compare_digest(
            request.cookies.get(COOKIE, "").encode(), self.cookie.encode()
        ):
            return None
        return 401, "The API key is missing or wrong. Send it as `Authorization: Bearer KEY`."


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request_id, started, status = uuid.uuid4().hex[:12], time.monotonic(), 500
        logs.subject.set(f"request {request_id}")
        replacement: JSONResponse | None = None

        async def send_marked(message: Message) -> None:
            nonlocal status, replacement
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message).update(
                    {"X-Request-ID": request_id, "X-Content-Type-Options": "nosniff"}
                )
                if replacement := errors.as_json(message):
                    await replacement(scope, receive, send)
            if not replacement:
                await send(message)

        app = self._app
        if refusal := self._access.refusal(HTTPConnection(scope)):
            challenge = {"WWW-Authenticate": "Bearer"} if refusal[0] == 401 else None
            app = JSONResponse({"detail": refusal[1]}, refusal[0], challenge)
        try:
            await app(scope, receive, send_marked)
        finally:
            seconds, route = time.monotonic() - started, getattr(scope.get("route"), "path", "other")
            metrics.requests.labels(scope["method"] if route != "other" else "other", route, status).observe(
                seconds
            )
            level = logging.DEBUG if scope["method"] == "GET" and status < 400 else logging.INFO
            log.log(level, "%s %r %d %.3f s", scope["method"], scope["path"], status, seconds)


def _name(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""
