"""Record a narrated 1080p screencast of an editor and a browser, then time and score its ingest.

    apt install xvfb vim-gtk3 chromium ffmpeg fonts-dejavu-core
    python -m benchmarks.screencast record --narration talk.opus --seed 2 screencast/
    python -m benchmarks.screencast ingest screencast/

`record` writes video.mp4 and truth.json (every line of text, with each time that it was up).
`ingest` starts a gateway on a new library, warms it with the video's first seconds, and prints the figures.
"""

import argparse
import json
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.agents import answers
from benchmarks.harness import gauges
from benchmarks.screencast.record import record
from benchmarks.screencast.score import score

PROGRAMS = ["Xvfb", "gvim", "chromium", "ffmpeg"]


def measure(folder: Path) -> dict[str, object]:
    video, truth = folder / "video.mp4", json.loads((folder / "truth.json").read_text())
    with TemporaryDirectory() as work, answers.gateway(Path(work)) as (client, process):
        warm_up = Path(work) / "warm_up.mp4"  # upside down, so that none of its lines is remembered
        subprocess.run(["ffmpeg", "-v", "error", "-t", "4", "-i", video, "-vf", "vflip", warm_up], check=True)
        answers.ingest(client, warm_up)
        gauges.await_idle(process)
        before_s = gauges.cpu_s(process)
        figures = answers.ingest(client, video) | {"cpu_s": gauges.cpu_s(process) - before_s}
        (ours,) = (known for known in client.json("GET", "/videos")["videos"] if known["name"] == video.name)
        stored = client.json("GET", f"/videos/{ours['id']}/transcript?source=screen")["segments"]
    return figures | {"times_real_time": figures["video_s"] / figures["total_s"]} | score(truth, stored)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("command", choices=["record", "ingest"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--narration", type=Path, help="a sound file, which is repeated if it is short")
    parser.add_argument("--seconds", type=int, default=90, choices=range(5, 3601), metavar="5..3600")
    parser.add_argument("--seed", type=int, default=2)
    arguments = parser.parse_args()
    if arguments.command == "ingest":
        if not (arguments.folder / "truth.json").is_file():
            parser.error(f"{arguments.folder} holds no screencast. Run `record` first.")
        print(json.dumps(measure(arguments.folder), indent=1))
    elif not (arguments.narration and arguments.narration.is_file()):
        parser.error("`record` needs --narration, a sound file of speech.")
    elif missing := [program for program in PROGRAMS if not shutil.which(program)]:
        parser.error(f"Install {' and '.join(missing)} first.")
    else:
        record(arguments.narration, arguments.seconds, arguments.seed, arguments.folder)


if __name__ == "__main__":
    main()
