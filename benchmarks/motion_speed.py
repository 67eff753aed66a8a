"""Speed and peak memory of `gopzoom motion`, beside the motion-vector-extractor package.

    python -m benchmarks.motion_speed CLIPS CACHE --minutes 10 --peer-python /other/venv/bin/python --memory

Every contender is a fresh process that may use all cores, timed from start to exit. Inputs are a minute of
the clips, encoded once and repeated by remuxing. gopzoom extracts the vectors of P-frames only, which is all
that it uses; the package extracts those of every frame.
"""

import argparse
import resource
import subprocess
import sys
import time
from contextlib import suppress
from itertools import chain, cycle, islice
from pathlib import Path

import av
import numpy as np
import psutil

from benchmarks.motion_accuracy import cases
from motion.probe import probe
from tests.clips import write_video

PEER = """
import sys
from mvextractor.videocap import VideoCap
capture = VideoCap()
capture.open(sys.argv[1])
capture.set_decode_frames(sys.argv[2] == "frames")
while capture.read()[0]:
    pass
"""
VECTORS = """
import sys
from contextlib import closing
from motion.chunks import plan_chunks
from motion.pool import DecoderPool
from motion.probe import probe

def extract(path, info, chunk):
    from motion.estimation.samples import analysis_decoder
    from motion.estimation.vectors import exported_vectors
    count = 0
    for shown in analysis_decoder(path, info).frames(chunk.start_s):
        if shown.time_s >= chunk.end_s:
            break
        vectors = exported_vectors(shown.frame)
        count += 0 if vectors is None else len(vectors.copy())
    return count

info = probe(sys.argv[1])
with closing(DecoderPool()) as pool:
    futures = [pool.submit(extract, sys.argv[1], info, chunk) for chunk in plan_chunks(sys.argv[1], info)]
    assert sum(future.result() for future in futures)
"""
COMMAND = "import typer; from services.cli.motion import motion; typer.run(motion)"


def encode(path, clips, size, seconds, options):
    if not path.exists():
        rng = np.random.default_rng(0)
        pieces = (cases.footage(clip, rng, 8, live=True, size=size) for clip in cycle(clips))
        frames = islice(chain.from_iterable(pieces), seconds * cases.FPS)
        write_video(path.with_suffix(".part"), frames, fps=cases.FPS, options=options, format="mp4").rename(
            path
        )
    return path


def repeat(source, minutes):
    path = source.with_stem(f"{source.stem}-{minutes:g}min")
    if not path.exists():
        with av.open(str(path.with_suffix(".part")), "w", "mp4") as output:
            stream = None
            for turn in range(max(1, round(minutes * 60 / probe(source).duration_s))):
                with av.open(str(source)) as container:
                    video = container.streams.video[0]
                    stream = stream or output.add_stream_from_template(video)
                    for packet in (packet for packet in container.demux(video) if packet.size):
                        packet.pts += turn * video.duration
                        packet.dts += turn * video.duration
                        packet.stream = stream
                        output.mux(packet)
        path.with_suffix(".part").rename(path)
    return path


def run(*command):
    """Wall seconds, CPU seconds, and the peak summed resident memory of the process and its children."""
    used, started, peak = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter(), 0
    process = psutil.Popen([str(part) for part in command], stdout=subprocess.DEVNULL)
    while True:
        with suppress(psutil.TimeoutExpired):
            if process.wait(0.1):
                sys.exit(f"{command[0]} failed")
            break
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(p.memory_info().rss for p in (process, *process.children(recursive=True))))
    now = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - started, now.ru_utime + now.ru_stime - used.ru_utime - used.ru_stime, peak


def report(name, *command):
    wall_s, cpu_s, peak = run(*command)
    print(f"  {name:28} {wall_s:7.1f} s  {cpu_s:7.1f} CPU s  {peak / 1e6:6.0f} MB", flush=True)
    return wall_s


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clips", type=Path, help="a folder of real videos; those of 720p or more are used")
    parser.add_argument("cache", type=Path, help="where the inputs are kept")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--peer-python", help="an interpreter that has motion-vector-extractor")
    parser.add_argument(
        "--memory", action="store_true", help="also run on an hour of 720p and 2 minutes of 4K"
    )
    args = parser.parse_args()
    args.cache.mkdir(parents=True, exist_ok=True)
    clips = [
        clip for clip in cases.videos(args.clips) if probe(clip).height >= 720 and probe(clip).duration_s >= 8
    ]
    if not clips:
        parser.error("the folder has no video of 720p and 8 s or more")
    for name, options in (("defaults", {}), ("no-b-frames", {"bf": "0"})):
        path = repeat(encode(args.cache / f"720p-{name}.mp4", clips, (1280, 720), 60, options), args.minutes)
        print(f"{path.name}, {path.stat().st_size * 8e-6 / probe(path).duration_s:.1f} Mbit/s")
        vectors_s = report("gopzoom, vectors only", sys.executable, "-c", VECTORS, path)
        all_s = report("gopzoom motion", sys.executable, "-c", COMMAND, path, "--json")
        if args.peer_python:
            peer_vectors_s = report("package, vectors only", args.peer_python, "-c", PEER, path, "vectors")
            peer_frames_s = report("package, with frames", args.peer_python, "-c", PEER, path, "frames")
            print(f"  speed-up: vectors {peer_vectors_s / vectors_s:.2f}x, all {peer_frames_s / all_s:.2f}x")
    if args.memory:
        uhd = encode(args.cache / "2160p.mp4", clips, (3840, 2160), 4, {"preset": "veryfast", "refs": "3"})
        for path in (repeat(args.cache / "720p-defaults.mp4", 60), repeat(uhd, 2)):
            report(path.name, sys.executable, "-c", COMMAND, path, "--json")


if __name__ == "__main__":
    main()
