"""The data folder lies on a small tmpfs, which another program fills to the last byte during an ingest."""

import signal
import time

from benchmarks.resilience import SAID, padded, same_results
from tests.disks import NoDiskError, fill, small_disk
from tests.gateway import colour_video, eventually, upload
from tests.processes import Site, end

DISK_MB, RESERVE_MB, QUEUED = 200, 20, 5
FULL_S = 15  # long enough for ingest and the job supervisor to fail several times


def full_disk(folder, _):
    try:
        with (
            small_disk(folder / "data", DISK_MB) as disk,
            Site(folder, GOPZOOM_RESERVE_GB=str(RESERVE_MB / 1000)) as site,
        ):
            return _fill_and_free(site, disk)
    except NoDiskError as error:
        return {"skipped": str(error)}


def _fill_and_free(site, disk):
    clip = colour_video(site.folder / "clip.mp4", ["red", "blue"], shot_s=36)
    process, client = site.serve()

    def add(index, **how):
        return upload(client, padded(clip, "copy", index), subtitles=SAID, **how)

    first, *doomed = (add(index).json()["id"] for index in range(3))
    site.hold_after(begun := len(site.embedded()) + 1)
    queue = [add(3 + index, wait=False).json()["id"] for index in range(QUEUED)]
    eventually(lambda: len(site.embedded()) > begun)
    filler = fill(disk)
    site.release()
    time.sleep(FULL_S)
    fill(disk)
    replies = {
        "upload": add(100, wait=False),
        "clip": client.get(f"/videos/{first}/clip"),
        "frame": client.get(f"/videos/{first}/frame"),
        "search": client.post("/search", json={"query": "blue"}),
        "ask": client.post("/ask", json={"video_id": first, "question": "What is blue?"}),
        "delete": client.delete(f"/videos/{doomed[0]}"),
    }

    end(process, signal.SIGKILL)
    fill(disk)
    codes = {"remove": site.start("remove", doomed[1]).wait(60)}
    fill(disk)
    codes["backup"] = site.start("backup", disk / "copy").wait(60)
    said = site.log().splitlines()[-1].replace(str(disk), "DISK")

    filler.unlink()
    _, client = site.serve()
    same = same_results(client, queue, first)
    listed = {video["id"] for video in client.get("/videos").json()["videos"]}
    return {
        "statuses_while_full": {name: reply.status_code for name, reply in replies.items()},
        "exit_codes_after_a_kill": codes,
        "backup_said": said,
        "queued": len(queue),
        "ready_with_the_same_result": len(same),
        "deleted_videos_left": len(set(doomed) & (listed | {p.name for p in disk.glob("videos/*")})),
    }
