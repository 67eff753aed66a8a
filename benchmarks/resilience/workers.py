"""Several workers, of which one dies."""

import signal
import time

from benchmarks.resilience import PATIENCE_S, padded
from tests.gateway import colour_video, ended, eventually, findings, upload
from tests.processes import end, shared_site


def topology(folder, options):
    """PostgreSQL, a ChromaDB server, a gateway and two workers. One worker is killed inside a video."""
    clip = colour_video(folder / "clip.mp4", ["red", "blue"], shot_s=36)
    with shared_site(folder) as site:
        site.hold_after(5)
        doomed, survivor = site.start("worker"), site.start("worker")
        _, client = site.serve("--no-ingest")
        eventually(lambda: site.log().count("worker is waiting") == 2)
        ids = [upload(client, padded(clip, f"copy-{i}", i), wait=False).json()["id"] for i in range(6)]
        eventually(lambda: set(site.embedded()[5:]) == {doomed.pid, survivor.pid}, PATIENCE_S)
        end(doomed, signal.SIGKILL)
        killed = time.monotonic()
        site.release()
        ready = [video_id for video_id in ids if ended(client, video_id, PATIENCE_S)["status"] == "ready"]
        seconds = time.monotonic() - killed
        return {
            "videos": len(ids),
            "ready_with_the_same_result": sum(findings(client, i) == findings(client, ids[0]) for i in ready),
            "chunks_begun": {
                "killed": site.embedded().count(doomed.pid),
                "other": site.embedded().count(survivor.pid),
            },
            "seconds_from_kill_to_last_video": round(seconds),
        }
