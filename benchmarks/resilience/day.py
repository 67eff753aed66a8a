"""A video of 24 hours through the real ingest: the size and time of its replies, and the gateway's memory.

Its frames are small and few, to keep decoding short. It has as many blocks, stills and cues as a real day,
and vectors as long as the default embedder's. The models are scripted, so their memory is left out.
"""

import math
import signal
import time
from pathlib import Path

import av
import psutil

from benchmarks.harness.gauges import await_idle, stored_mb
from motion.subtitles.cues import Cue, to_srt
from tests.clips import film, scenery, with_object, write_video
from tests.gateway import upload
from tests.processes import Site, end

FPS, GOP_S, SHOT_S, CUE_S = 3, 2, 20, 5
SIZE = (160, 96)
VECTOR_WIDTH = 768
INGEST_PATIENCE_S = 3 * 3600


def day(folder, options):
    path = _repeated(_minute(folder / "minute.mp4"), folder / "day.mp4", math.ceil(options.hours * 60))
    starts_s = range(0, round(options.hours * 3600), CUE_S)
    said = to_srt([Cue(at, at + CUE_S - 1, f"This is what was said at second {at}.") for at in starts_s])
    with Site(folder, LAUNCH_WIDTH=str(VECTOR_WIDTH)) as site:
        process, client = site.serve()
        started = time.monotonic()
        video = upload(client, path, wait=False, subtitles=said.encode()).json()
        while video["status"] in ("queued", "processing") and time.monotonic() < started + INGEST_PATIENCE_S:
            time.sleep(1)
            video = client.get(f"/videos/{video['id']}").json()
        ingest = {"seconds": round(time.monotonic() - started), "peak_mb": _memory_mb(process)["peak"]}
        end(process, signal.SIGTERM)

        process, client = site.serve()  # so that nothing is cached, and the peak is that of serving
        await_idle(psutil.Process(process.pid))
        idle_mb, base = _memory_mb(process)["now"], f"/videos/{video['id']}"
        routes = ["motion", "memory", "motion?start_s=0&end_s=600", "transcript"]
        replies = {route: _measured(process, client, "GET", f"{base}/{route}") for route in routes}
        replies["search"] = _measured(process, client, "POST", "/search", json={"query": "second 300"})
        question = {"video_id": video["id"], "question": "When does the camera pan right?"}
        replies["ask"] = _measured(process, client, "POST", "/ask", json=question)
        blocks = client.get(f"{base}/motion").json()["blocks"]
        return {
            "hours": round(video["duration_s"] / 3600, 2),
            "status": video["status"],
            "blocks": len(blocks),
            "blocks_with": {
                part: sum(bool(block[part]) for block in blocks) for part in ("camera", "regions")
            },
            "ingest": ingest,
            "stored_mb": round(stored_mb(site.data_dir)),
            "idle_mb": idle_mb,
            "replies": replies,
        }


def _minute(path):
    """Three shots: a pan, and two of a fixed camera with something crossing."""
    shots = [film(scenery(seed), SHOT_S, pan=0.1 * (not seed), size=SIZE, fps=FPS) for seed in range(3)]
    shots[1:] = [
        with_object(shot, lambda t: (0.5 + 0.3 * math.sin(t / 2), 0.5), size=(32, 32), fps=FPS)
        for shot in shots[1:]
    ]
    options = {"g": str(GOP_S * FPS), "bf": "0", "preset": "veryfast"}
    return write_video(path, (frame for shot in shots for frame in shot), fps=FPS, options=options)


def _repeated(minute, path, count):
    """The same packets again and again, with no encoding."""
    with av.open(str(minute)) as source, av.open(str(path), "w") as output:
        stream = output.add_stream_from_template(source.streams.video[0])
        packets = [packet for packet in source.demux() if packet.size]
        for index in range(count):
            for original in packets:
                packet = av.Packet(bytes(original))
                packet.stream, packet.time_base = stream, original.time_base
                packet.pts = packet.dts = original.pts + round(60 * index / original.time_base)
                packet.duration, packet.is_keyframe = original.duration, original.is_keyframe
                output.mux(packet)
    return path


def _measured(process, client, method, path, **request):
    """Twice. The peak is the gateway's highest since its start, so it covers the requests before this one."""
    seconds = []
    for _ in range(2):
        started = time.monotonic()
        reply = client.request(method, path, **request)
        seconds.append(round(time.monotonic() - started, 2))
    return {
        "status": reply.status_code,
        "mb": round(len(reply.content) / 1e6, 2),
        "first_and_second_s": seconds,
        "peak_mb": _memory_mb(process)["peak"],
    }


def _memory_mb(process):
    """Resident memory, as Linux counts it, of the gateway without its decoders."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{process.pid}/status").read_text().splitlines())
    kilobytes = {"now": status["VmRSS"], "peak": status["VmHWM"]}
    return {name: round(int(text.split()[0]) * 1024 / 1e6) for name, text in kilobytes.items()}
