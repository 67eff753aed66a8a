"""The benchmarks that are programs of their own. The ledger keeps each line that they print."""

import subprocess
import sys

from benchmarks.agents import questions
from benchmarks.harness.bench import Bench
from benchmarks.long_video.labels import LABELS, read_labels

STRATEGIES = "uniform+zoomv:2+gopagen:10+no-reflection:30+no-motion:30+ceiling"


def strategies(bench: Bench) -> None:
    """The other strategies, the ablations and the vision model's ceiling, on the hour."""
    _run(bench, "agents.answers", bench.footage.hour(), bench.work / "strategies", "ingest", STRATEGIES)


def lecture(bench: Bench) -> None:
    """Speech and slides."""
    built = bench.work / "lecture"
    if not (built / "script.json").exists():
        subprocess.run([sys.executable, "-m", "benchmarks.lecture", "--out", built], check=True)
    _run(bench, "agents.answers", built, built, "ingest", "auto", title="lecture")


def search_scale(bench: Bench) -> None:
    """Search over 1,000 hours, made from the libraries of `hour` and `lecture`."""
    questions.hour(bench)
    lecture(bench)
    work, footage, talk = (bench.work / name for name in ("search", "hour/data", "lecture/data"))
    _run(
        bench,
        "search_scale",
        "build",
        work,
        "--footage",
        footage,
        "--lecture",
        talk,
        title="search_scale build",
    )
    _run(bench, "search_scale", "time", work)


def motion_accuracy(bench: Bench) -> None:
    """Known moves added to real footage."""
    fixed = [name for name, clip in read_labels(LABELS).clips.items() if clip.fixed_camera]
    _run(
        bench,
        "motion_accuracy",
        bench.clips,
        "--seed",
        3,
        "--cache",
        bench.work / "motion",
        "--fixed",
        *fixed,
    )


def motion_speed(bench: Bench) -> None:
    """Time and memory of `gopzoom motion`."""
    _run(bench, "motion_speed", bench.clips, bench.work / "motion", "--memory")


def resilience(bench: Bench) -> None:
    """Kills, crowds, a large upload, fuzzing and several workers."""
    _run(bench, "resilience")


def _run(bench: Bench, module: str, *arguments: object, title: str = "") -> None:
    if not bench.ledger.tables[table := f"Output of `{title or module}`"]:
        command = [sys.executable, "-m", f"benchmarks.{module}", *map(str, arguments)]
        printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
        for number, line in enumerate(printed.splitlines(), 1):
            bench.ledger.add(table, str(number), {"line": f"`{line.strip()}`"})
