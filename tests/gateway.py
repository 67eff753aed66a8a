"""A real gateway on a loopback port, with fake models."""

import json
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import av
import chromadb
import httpx2
import numpy as np

from services.hosting.serving import temporary_gateway
from services.settings import ROLES, AgentSettings, Settings
from tests.fakes import COLOURS


def settings_for(data_dir, **changes):
    agents = dict.fromkeys(ROLES, AgentSettings(base_url="http://127.0.0.1:9/v1"))  # the transport answers
    values = {"data_dir": data_dir, "agents": agents, "reserve_gb": 0, "background_pages": False}
    return Settings().model_copy(update=values | changes)


@contextmanager
def gateway(settings, models):
    """Yields an HTTP client that holds the key. Only one gateway can run in a process at a time."""
    with temporary_gateway(settings, models, ingests=True) as address, client_of(address) as client:
        yield client


def client_of(address):
    headers = {"Authorization": f"Bearer {address.api_key}"} if address.api_key else {}
    return httpx2.Client(base_url=address.url, headers=headers, timeout=600, trust_env=False)


def eventually(check, seconds=90):
    """The first true value of `check()`."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, "the awaited state never came"
        time.sleep(0.05)
    return value


def ended(client, video_id, seconds=90):
    """The video, once its ingest has ended."""

    def check():
        video = client.get(f"/videos/{video_id}").json()
        return video["status"] in ("ready", "failed") and video

    return eventually(check, seconds)


def waiting(client, video_id):
    """The outage that a video's ingest waits out, once there is one."""
    return eventually(lambda: client.get(f"/videos/{video_id}").json()["waiting"])


def refused(response, status, cause):
    return (response.status_code, cause in response.json()["detail"]) == (status, True)


@contextmanager
def leaving(client, method, path, body=None):
    """Sends a request, and hangs up at the end without reading its reply."""
    with closing(HTTPConnection(client.base_url.host, client.base_url.port)) as connection:
        headers = {"content-type": "application/json", "authorization": client.headers["authorization"]}
        connection.request(method, path, body and json.dumps(body), headers)
        yield connection


def findings(client, video_id):
    """All that ingest found in a video, in a form that two libraries can be compared by."""
    routes = {
        name: client.get(f"/videos/{video_id}/{name}").json() for name in ("motion", "memory", "transcript")
    }
    hits = client.post("/search", json={"query": "blue", "video_id": video_id}).json()["hits"]
    routes["hits"] = [(hit["start_s"], hit["end_s"], hit["score"]) for hit in hits]
    return json.loads(json.dumps(routes).replace(video_id, "ID"))


def vector_ids(data_dir):
    """What a folder's ChromaDB holds. No other process may have it open."""
    settings = chromadb.Settings(anonymized_telemetry=False)
    with chromadb.PersistentClient(data_dir / "chroma", settings) as client:
        return sorted(row for found in client.list_collections() for row in found.get(include=[])["ids"])


def srt(*cues):
    """Subtitles from (start_s, end_s, text), in whole seconds."""
    stamp = lambda second: f"00:{second // 60:02}:{second % 60:02},000"  # noqa: E731
    return "".join(f"1\n{stamp(a)} --> {stamp(b)}\n{text}\n\n" for a, b, text in cues).encode()


def upload(client, path, *, wait=True, subtitles=None, **fields):
    files = {"file": (path.name, path.read_bytes())} | (
        {"subtitles": ("a.srt", subtitles)} if subtitles else {}
    )
    return client.post("/videos", params={"wait": wait}, files=files, data=fields)


def colour_video(path, colours, *, shot_s=4, seed=0):
    """Still, textured shots of these colours, one after another."""
    random = np.random.default_rng(seed)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 10, width=160, height=96, options={"preset": "veryfast"})
        for colour in colours:
            texture = np.kron(random.integers(-28, 28, (12, 20, 1)), np.ones((8, 8, 3), int))
            pixels = (texture + COLOURS[colour]).astype(np.uint8)
            for _ in range(round(shot_s * 10)):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode(None))
    return path
