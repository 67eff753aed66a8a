"""A command's way to the library: over HTTP to the folder's owner, becoming the owner if there is none."""

import hashlib
import json
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx2

from services.hosting.ownership import Address, OwnedError, is_owned, published
from services.ingest.patience import Patience
from services.settings import Settings, load_settings

Json = dict[str, Any]
POLL_S = 0.2
OWNERS_TO_TRY = 5


class ServiceError(RuntimeError):
    def __init__(self, status_code: int, detail: str) -> None:
        super().__init__(detail)
        self.status_code, self.detail = status_code, detail


@contextmanager
def connect(
    settings: Settings | None = None, *, ingests: bool = True, answers: bool = True
) -> Iterator["Client"]:
    """`ingests` and `answers` say whether this process, as the owner, runs the queue and the agents."""
    with ExitStack() as stack:
        yield Client(settings or load_settings(), stack, ingests, answers)


class Client:
    def __init__(self, settings: Settings, stack: ExitStack, ingests: bool, answers: bool = True) -> None:
        self._settings, self._stack, self._ingests, self._answers = settings, stack, ingests, answers
        self._http: httpx2.Client | None = None

    def request(self, method: str, path: str, **options: Any) -> httpx2.Response:
        with self._send(method, path, **options) as response:
            response.read()
        return response

    def json(self, method: str, path: str, **options: Any) -> Json:
        reply: Json = self.request(method, path, **options).json()
        return reply

    def ask(self, **body: Any) -> Json:
        return self.json("POST", "/ask", json=body)

    def ask_aloud(self, on_step: Callable[[Json], None], **body: Any) -> Json:
        with self._send("POST", "/ask", json=body | {"stream": True}) as response:
            for event in httpx2.EventSource(response):
                data: Json = json.loads(event.data or "{}")
                if event.event == "step":
                    on_step(data)
                elif event.event == "error":
                    raise ServiceError(data["status"], data["detail"])
                elif event.event == "answer":
                    return data
        raise ServiceError(503, "The gateway stopped before it answered. Ask again.")

    def upload(self, path: Path, subtitles: Path | None = None, **fields: str | None) -> Json:
        """Queue a file's ingest. Bytes that the library has are not sent again."""
        data = {name: value for name, value in fields.items() if value}
        with path.open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
            known: list[Json] = self.json("GET", "/videos", params={"sha256": sha256})["videos"]
            if known:
                return self._update(known[0], subtitles, data)
            name = path.name.encode(errors="replace").decode()
            files: dict[str, Any] = {"file": (name, file)}
            if subtitles:
                files["subtitles"] = ("subtitles", subtitles.read_bytes())
            return self.json("POST", "/videos", files=files, data=data)

    def wait(self, video: Json, on_progress: Callable[[Json], None] = lambda _: None) -> Json:
        patience = Patience()
        while video["status"] in ("queued", "processing"):
            if not patience.lasts(video["waiting"]):
                raise ServiceError(503, f"{video['waiting']} The video stays in the queue.")
            on_progress(video)
            time.sleep(POLL_S)
            video = self.json("GET", f"/videos/{video['id']}")
        return video

    def ingest(self, path: Path) -> Json:
        from motion.subtitles.cues import sidecar

        return self.wait(self.upload(path, sidecar(path)))

    def _update(self, video: Json, subtitles: Path | None, fields: dict[str, str]) -> Json:
        path, encoding = f"/videos/{video['id']}", fields.pop("subtitles_encoding", None)
        change: Json = dict(fields)
        if "collection" in change:  # as an upload of the same bytes would
            change["add_collections"] = [change.pop("collection")]
        if change:
            video = self.json("PATCH", path, json=change)
        if subtitles:
            params = {"encoding": encoding} if encoding else {}
            video = self.json("PUT", f"{path}/subtitles", content=subtitles.read_bytes(), params=params)
        if video["status"] == "failed":
            with suppress(ServiceError):  # another command has retried it just now
                self.request("POST", f"{path}/retry")
            video = self.json("GET", path)
        return video

    @contextmanager
    def _send(self, method: str, path: str, **options: Any) -> Iterator[httpx2.Response]:
        try:
            with closing(self._open_anywhere(method, path, options)) as response:
                if response.is_error:
                    response.read()
                    is_json = response.headers.get("content-type") == "application/json"
                    raise ServiceError(
                        response.status_code, response.json()["detail"] if is_json else response.text
                    )
                yield response
        except httpx2.TransportError as error:
            raise ServiceError(503, f"The connection to the gateway broke ({error}). Try again.") from error

    def _open_anywhere(self, method: str, path: str, options: dict[str, Any]) -> httpx2.Response:
        """When the owner has left, find or become the next. Any request of ours is safe to send twice."""
        for _ in range(OWNERS_TO_TRY - 1):
            try:
                return self._open(method, path, options)
            except httpx2.TransportError:
                self._http = None
                time.sleep(POLL_S)
        return self._open(method, path, options)

    def _open(self, method: str, path: str, options: dict[str, Any]) -> httpx2.Response:
        if self._http is None:
            address = self._owner()
            headers = {"Authorization": f"Bearer {address.api_key}"} if address.api_key else {}
            http = httpx2.Client(base_url=address.url, headers=headers, timeout=None, trust_env=False)
            self._http = self._stack.enter_context(http)
        return self._http.send(self._http.build_request(method, path, **options), stream=True)

    def _owner(self) -> Address:
        data_dir = self._settings.data_dir
        while True:
            if not is_owned(data_dir):
                from services.hosting.serving import temporary_gateway

                with suppress(OwnedError):
                    gateway = temporary_gateway(self._settings, ingests=self._ingests, answers=self._answers)
                    return self._stack.enter_context(gateway)
            elif address := published(data_dir):
                return address
            time.sleep(POLL_S)  # the owner is starting or stopping
