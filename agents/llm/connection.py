"""A connection to an OpenAI-compatible server: its key, its total deadline and the names of its failures."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

import httpx2
import openai

from agents.errors import EndpointError, RefusalError

RETRIES = 2  # of 429, 5xx and lost connections, with the client's backoff
PASSING = (402, 408, 409, 429)  # the 4xx replies that waiting may mend
_HEADERS = {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": "gopzoom"}
_REMEDIES = {
    402: "Top up the account",
    404: "Check its MODEL setting, and that its BASE_URL ends in /v1",
    429: "Lower its CONCURRENCY setting, or raise the account's limit",
}


class Connection:
    def __init__(
        self,
        base_url: str,
        api_key: str | None,
        deadline_s: float,
        transport: httpx2.AsyncBaseTransport | None = None,
    ) -> None:
        url = urlsplit(base_url)
        self.address = f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"
        self._api_key, self._deadline_s = api_key, deadline_s
        key = api_key or "none"  # given none, the client would send OPENAI_API_KEY
        # Loopback and bare names, as of Compose services, never go through a proxy.
        local = url.scheme == "http" and re.fullmatch(r"[\w-]+|127(\.\d+){3}|::1", url.hostname or "")
        limits = httpx2.Limits(max_connections=None)  # callers keep their own limit
        client = openai.AsyncOpenAI(
            base_url=base_url,
            api_key=key,
            max_retries=RETRIES,
            timeout=httpx2.Timeout(deadline_s, connect=5),
            http_client=httpx2.AsyncClient(transport=transport, limits=limits, trust_env=not local),
        )
        # The client's own headers carry the organisation, project and custom headers of the environment.
        own = _HEADERS | {"Authorization": f"Bearer {key}"}
        ambient = [name for name in client.default_headers if name.title() not in own]
        self.client = client.with_options(default_headers=dict.fromkeys(ambient, openai.omit) | own)  # type: ignore[arg-type]

    @asynccontextmanager
    async def guarded(self) -> AsyncIterator[None]:
        """Apply the deadline, which keep-alive lines cannot stretch, and raise failures as EndpointError."""
        kind = EndpointError
        try:
            async with asyncio.timeout(self._deadline_s):
                yield
                return
        except (TimeoutError, openai.APITimeoutError):
            problem = (
                f"gave no reply in {self._deadline_s:g} s. Check its load, or raise an agent's TIMEOUT_S"
            )
        except (openai.APIConnectionError, httpx2.TransportError):
            problem = "cannot be reached. Start it, or correct its BASE_URL setting"
        except (openai.AuthenticationError, openai.PermissionDeniedError):
            kind, problem = RefusalError, "refused the key. Correct its API_KEY setting"
        except openai.APIError as error:
            detail = error.message.replace(self._api_key, "***") if self._api_key else error.message
            if 400 <= (status := getattr(error, "status_code", 0)) < 500 and status not in PASSING:
                kind = RefusalError
            remedy = _REMEDIES.get(status, "Check its log, and its MODEL setting")
            problem = f"failed: {detail[:300]}. {remedy}"
        except (AttributeError, IndexError, TypeError, ValueError):  # the client does not validate replies
            problem = "does not reply like an OpenAI-compatible server. Check that its BASE_URL ends in /v1"
        # Not chained: a server's own words may quote the key, and tracebacks are logged.
        raise kind(f"The model endpoint {self.address} {problem}.") from None
