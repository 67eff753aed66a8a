"""Run the benchmarks, and print their figures as Markdown. Use a machine that does nothing else.

Footage is made once from the CLIPS that benchmarks/long_video/clips.tsv lists, and kept in WORK. Each result
goes into WORK/results.jsonl as soon as it is known, and a later run goes on from there.
"""

import argparse
import platform
import re
import sys
import time
import traceback
from pathlib import Path

import psutil

from benchmarks.agents import baselines, concurrency, questions
from benchmarks.harness import programs
from benchmarks.harness.bench import Bench
from benchmarks.harness.footage import FootageMaker
from benchmarks.harness.ledger import Ledger, markdown
from benchmarks.harness.targets import targets
from benchmarks.services import features, ingests
from motion.pool import usable_cores


def footage(bench: Bench) -> None:
    """Only make the footage, which each part otherwise does for itself."""
    bench.footage.make_all()


def report(_: Bench) -> None:
    """Only print what is known."""


SPEED = [
    questions.hour,
    baselines.baselines,
    ingests.quarter,
    ingests.hevc,
    features.commands,
    concurrency.concurrency,
    questions.tenth,
    questions.pages,
    features.formats,
    features.lengths,
]
OTHERS = [
    programs.strategies,
    programs.lecture,
    programs.search_scale,
    programs.motion_accuracy,
    programs.motion_speed,
    programs.resilience,
]
PARTS = {part.__name__: part for part in (footage, *SPEED, *OTHERS, report)}


def hardware() -> str:
    details = Path("/proc/cpuinfo").read_text() if psutil.LINUX else ""
    processor = next(iter(re.findall(r"model name\s*: (.*)", details)), platform.machine())
    features = [name for name in ("avx2", "avx512_vnni", "avx512_bf16") if name in details.split()]
    return (
        f"{usable_cores()} cores of {processor} ({', '.join(features) or platform.machine()}), "
        f"{psutil.virtual_memory().total / 2**30:.0f} GB, "
        f"{platform.system()}, Python {platform.python_version()}."
    )


def main() -> None:
    listing = "\n".join(f"  {name:16} {part.__doc__}" for name, part in PARTS.items())
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=__doc__,
        epilog=f"parts:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("clips", type=Path, metavar="CLIPS")
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("parts", nargs="*", metavar="PART", help="default: `hour` to `lengths`; or `all`")
    parser.add_argument("--questions", type=Path, help="more questions for the hour, as for long_video")
    arguments = parser.parse_intermixed_args()
    names = list(PARTS) if arguments.parts == ["all"] else arguments.parts
    if unknown := [name for name in names if name not in PARTS]:
        parser.error(f"there is no part {unknown[0]!r}; --help lists them")
    clips, work = arguments.clips.absolute(), arguments.work.absolute()
    maker = FootageMaker(clips, arguments.questions, work / "footage")
    bench, failed = Bench(clips, work, maker, Ledger(work / "results.jsonl")), []
    for part in [PARTS[name] for name in names] or SPEED:
        began = time.monotonic()
        try:
            part(bench)
        except Exception:  # the other parts can still run
            traceback.print_exc()
            failed.append(part.__name__)
        print(f"{part.__name__}: {(time.monotonic() - began) / 60:.1f} minutes", file=sys.stderr)
    print(f"# Benchmarks\n\n{hardware()}")
    for title, rows in {"Targets": targets(bench.ledger), **bench.ledger.tables}.items():
        if rows:
            print(*markdown(title, rows), sep="\n")
    sys.exit(f"These parts failed: {', '.join(failed)}." if failed else 0)


if __name__ == "__main__":
    main()
