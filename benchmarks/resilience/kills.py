"""SIGKILL at random moments."""

import random
import signal
import sqlite3
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import httpx2

from benchmarks.resilience import SAID, padded, same_results
from benchmarks.resilience.forking import ForkingSite
from tests.gateway import colour_video, upload, vector_ids
from tests.processes import end

BACKLOG = 2  # with more, every kill would fall on old videos, and the rest would be ingested undisturbed
# Chance alone would seldom hit these, so a share of the kills waits for one of them.
BRIEF_STAGES, AIMED = ("screen text", "speech", "summary"), 0.4


def kills(folder, options):
    """Each round starts a gateway, tops up its queue, and kills it during an ingest."""
    clip, chance = colour_video(folder / "clip.mp4", ["red", "blue"], shot_s=36), random.Random(options.seed)
    acknowledged, unsent, moments, offered = set(), [], Counter(), 0
    with ForkingSite(folder, LAUNCH_LATENCY_S="0.1") as site, ThreadPoolExecutor(1) as sender:
        process, client = site.serve()
        started = time.monotonic()
        first = upload(client, clip, subtitles=SAID).json()["id"]
        one_ingest_s = time.monotonic() - started
        end(process, signal.SIGKILL)

        def send(client):
            with suppress(httpx2.TransportError):
                while unsent:
                    acknowledged.add(upload(client, unsent[0], wait=False, subtitles=SAID).json()["id"])
                    unsent.pop(0)

        for _ in range(options.kills):
            if len(unsent) + len(_stages(site, "queued", "processing")) < BACKLOG:
                unsent.append(padded(clip, f"copy-{offered}", offered := offered + 1))
            process, client = site.serve()
            sending = sender.submit(send, client)
            aim = chance.choice(BRIEF_STAGES) if chance.random() < AIMED else None
            deadline = time.monotonic() + (2 if aim else chance.random()) * one_ingest_s
            while time.monotonic() < deadline and not (aim and aim in _stages(site, "processing")):
                time.sleep(0.005)
            time.sleep(chance.uniform(0, 0.03))
            end(process, signal.SIGKILL)
            sending.result()
            client.close()
            moments.update(_stages(site, "processing") + ["upload"] * bool(unsent) or ["between videos"])
        process, client = site.serve()
        lost = acknowledged - _listed(client)
        send(client)
        same = same_results(client, acknowledged - lost, first)
        videos = len(_listed(client)) - 1
        end(process, signal.SIGTERM)
    vectors = Counter(row.partition(":")[0] for row in vector_ids(site.data_dir))
    return {
        "kills": options.kills,
        "in_progress_at_the_kill": moments,
        "videos": offered,
        "lost": len(lost),
        "duplicated": videos - offered,
        "ready_with_the_same_result": sum(vectors[video_id] == vectors[first] for video_id in same),
        "catalog_integrity": _query(site, "PRAGMA integrity_check")[0],
    }


def _listed(client):
    return {video["id"] for video in client.get("/videos?limit=10000").json()["videos"]}


def _stages(site, *statuses):
    return _query(
        site, f"SELECT stage FROM videos WHERE status IN ({','.join('?' * len(statuses))})", statuses
    )


def _query(site, statement, values=()):
    """Read-only, so that the next gateway finds the log as the killed one left it."""
    with closing(sqlite3.connect(f"{(site.data_dir / 'catalog.db').as_uri()}?mode=ro", uri=True)) as catalog:
        return [value for (value,) in catalog.execute(statement, values)]
