"""A crowd of askers, and a large upload."""

import multiprocessing
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import numpy as np
import psutil

from benchmarks.resilience import PATIENCE_S, padded
from benchmarks.resilience.endpoint import endpoint_site
from tests.fakes import COLOURS
from tests.gateway import colour_video, ended, eventually, upload
from tests.processes import Site


def latency(folder, options):
    """Askers against a scripted endpoint in a process of its own, while a queue of videos is ingested."""
    clip = colour_video(folder / "clip.mp4", list(COLOURS), shot_s=15)
    with endpoint_site(folder, latency_s=0.2) as site:
        _, client = site.serve()
        body = {"video_id": upload(client, clip).json()["id"], "question": "When is the blue wall visible?"}
        calls = client.post("/ask", json=body).json()["usage"]["model_calls"]
        queue = [upload(client, padded(clip, f"copy-{i}", i), wait=False).json()["id"] for i in range(8)]

        def ask(_):
            return Counter(client.post("/ask", json=body).status_code for _ in range(options.questions))

        with ThreadPoolExecutor(options.askers + 1) as threads, multiprocessing.Pool(1) as prober:
            probing = prober.apply_async(_probe_health, [client.base_url.port, folder / "enough"])
            started = time.monotonic()
            statuses = sum(threads.map(ask, range(options.askers)), Counter())
            seconds = time.monotonic() - started
            (folder / "enough").touch()
            health_ms = np.array(probing.get()) * 1000
        waiting = sum(client.get(f"/videos/{video_id}").json()["status"] != "ready" for video_id in queue)
        ready = sum(ended(client, video_id, PATIENCE_S)["status"] == "ready" for video_id in queue)
    return {
        "askers": options.askers,
        "model_calls_a_question": calls,
        "statuses": statuses,
        "seconds": round(seconds, 1),
        "health_probes": len(health_ms),
        "health_ms": {f"p{q}": round(np.percentile(health_ms, q), 1) for q in (50, 95, 99, 100)},
        "videos_still_ingesting_at_the_end": waiting,
        "videos_ready_afterwards": f"{ready} of {len(queue)}",
        "load_average": round(psutil.getloadavg()[0], 1),
    }


def _probe_health(port, enough):
    seconds, deadline = [], time.monotonic() + PATIENCE_S
    while not enough.exists() and time.monotonic() < deadline:
        started = time.monotonic()
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("GET", "/health")
            if (status := connection.getresponse().status) != 200:
                raise RuntimeError(f"/health gave {status}.")
        seconds.append(time.monotonic() - started)
        time.sleep(0.05)
    return seconds


def large_upload(folder, options):
    """The gateway's resident memory while it takes one large file."""
    clip = colour_video(folder / "clip.mp4", ["red", "blue"])
    large = padded(clip, "large", int(options.upload_gb * 1e9))
    with Site(folder) as site, ThreadPoolExecutor(1) as sender, large.open("rb") as file:
        process, client = site.serve()
        client.post("/ask", json={"video_id": upload(client, clip).json()["id"], "question": "What is red?"})
        client.post("/search", json={"query": "red"})  # all that loads at start has now loaded
        gateway = psutil.Process(process.pid)
        resident, cpu_s = [gateway.memory_info().rss], sum(gateway.cpu_times()[:2])
        sending = sender.submit(client.post, "/videos?wait=true", files={"file": ("large.mp4", file)})
        eventually(lambda: resident.append(gateway.memory_info().rss) or sending.done(), PATIENCE_S)
        video = sending.result().json()
        return {
            "stored_gb": round((site.data_dir / "videos" / video["id"] / "source").stat().st_size / 1e9, 2),
            "status": video["status"],
            "resident_mb": {"before": round(resident[0] / 1e6), "peak": round(max(resident) / 1e6)},
            "gateway_cpu_s": round(sum(gateway.cpu_times()[:2]) - cpu_s, 1),
        }
