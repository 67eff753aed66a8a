"""An endpoint, ChromaDB and PostgreSQL each go down under a queue of videos. Nobody retries anything."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from benchmarks.resilience import PATIENCE_S, SAID, padded, same_results
from benchmarks.resilience.endpoint import endpoint_site
from tests.gateway import colour_video, ended, eventually, srt, upload
from tests.processes import shared_site

SITES = {"endpoint": endpoint_site, "chroma": shared_site, "database": shared_site}
PROBE_EVERY_S = 5


def outages(folder, options):
    """The three run side by side, each on a library of its own, since most of their time is waiting."""

    def run(server):
        with SITES[server](folder / server) as site:
            return _outage(site, getattr(site, server), options)

    with ThreadPoolExecutor(len(SITES)) as threads:
        return {"outage_s": options.outage_s} | dict(zip(SITES, threads.map(run, SITES), strict=True))


def _outage(site, server, options):
    clip = colour_video(site.folder / "clip.mp4", ["red", "blue"], shot_s=2)
    _, client = site.serve()

    def add(index, **how):
        return upload(client, padded(clip, "copy", index), subtitles=SAID, **how).json()["id"]

    first, subtitled = add(0), add(1)
    site.hold_after(begun := len(site.embedded()))
    queue = [add(2 + index, wait=False) for index in range(options.queued)]
    eventually(lambda: len(site.embedded()) > begun)
    question = {"video_id": subtitled, "question": "What is blue?"}
    statuses = {"search": Counter(), "ask": Counter()}
    with server.down():
        site.release()
        deadline = time.monotonic() + options.outage_s
        subtitles = client.put(f"/videos/{subtitled}/subtitles", content=srt((1, 3, "A walrus.")))
        while (left_s := deadline - time.monotonic()) > 0:
            time.sleep(min(left_s, PROBE_EVERY_S))
            statuses["search"][client.post("/search", json={"query": "blue"}).status_code] += 1
            statuses["ask"][client.post("/ask", json=question).status_code] += 1
    back = time.monotonic()
    answer = client.post("/ask", json=question)
    ends = Counter(ended(client, video_id, PATIENCE_S)["status"] for video_id in queue)
    return {
        "statuses_meanwhile": statuses | {"subtitles": subtitles.status_code},
        "first_question_afterwards": answer.status_code,
        "queue": ends,
        "seconds_from_return_to_last_video": round(time.monotonic() - back),
        "ready_with_the_same_result": len(same_results(client, queue, first)),
        "subtitled_video": ended(client, subtitled, PATIENCE_S)["status"],
    }
