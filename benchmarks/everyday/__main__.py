"""Ask a set of everyday questions, and add up the grades that a reader gave the replies.

    python -m benchmarks.everyday ask QUESTIONS FOOTAGE REPLIES [--strategy uniform]
    python -m benchmarks.everyday score REPLIES GRADES

FOOTAGE is a folder of the files that the questions name. A run that was interrupted resumes. GRADES has a
line for each reply, such as {"id": "a001", "right": true}, from someone who judged it against its truth.
"""

import argparse
import json
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from statistics import mean, median
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from services.hosting.client import ServiceError, connect

Row = dict[str, Any]
STEP_S = 0.05


def read_rows(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()] if path.exists() else []


def ask(questions: Path, footage: Path, replies: Path, strategy: str, at_once: int) -> None:
    done = {row["id"] for row in read_rows(replies)}
    rows = sorted(
        (row for row in read_rows(questions) if row["id"] not in done), key=lambda row: row["video"]
    )
    with connect() as client, replies.open("a", encoding="utf-8") as out, ThreadPoolExecutor(at_once) as pool:
        video_of = cache(lambda name: client.ingest(footage / name))

        def answered(row: Row) -> Row:
            video, asked = video_of(row["video"]), {name: row[name] for name in ("question", "history")}
            try:
                reply = client.ask(video_id=video["id"], strategy=strategy, budget={"seconds": 3600}, **asked)
            except ServiceError as error:
                reply = {"answer": f"Error: {error}", "verdict": "error", "confidence": None, "citations": []}
            return row | {"duration_s": video["duration_s"], "reply": reply}

        for row in pool.map(answered, rows):
            print(json.dumps(row), file=out, flush=True)


def iou(row: Row, cited: Iterable[Iterable[float]]) -> float:
    """Of all that is cited with all that is true."""
    times_s = np.arange(0, row["duration_s"], STEP_S)

    def inside(spans: Iterable[Iterable[float]]) -> np.ndarray:
        return sum(((start <= times_s) & (times_s < end) for start, end in spans), np.zeros(len(times_s))) > 0

    given, true = inside(cited), inside(row["windows"])
    return float((given & true).sum() / (given | true).sum())


def score(replies: Path, grades: Path) -> Row:
    right = {grade["id"]: grade["right"] for grade in read_rows(grades)}
    rows = read_rows(replies)

    def share(some: list[Row]) -> str:
        return f"{sum(right[row['id']] for row in some)}/{len(some)}"

    answerable = [row for row in rows if not row["absent"]]
    refused = [row for row in answerable if row["reply"]["verdict"] in ("not_found", "unknown")]
    timed = [row for row in rows if row["kind"] == "when" and row["windows"]]
    sure = [row for row in rows if row["reply"]["confidence"] is not None]
    pictured = [row for row in rows if row["reply"]["verdict"] != "error"]
    return {
        "right": share(rows),
        "right, where the strategy takes the file": share(pictured),
        "right, under a minute": share([row for row in rows if row["duration_s"] < 60]),
        "answerable, yet not found or not told": f"{len(refused)}/{len(answerable)}",
        "absent, and refused or denied": share([row for row in rows if row["absent"]]),
        "mIoU": mean(iou(r, [(c["start_s"], c["end_s"]) for c in r["reply"]["citations"]]) for r in timed),
        "mIoU of the whole scope": mean(iou(row, [(0, row["duration_s"])]) for row in timed),
        "AUC of confidence": len({right[row["id"]] for row in sure}) == 2
        and roc_auc_score([right[row["id"]] for row in sure], [row["reply"]["confidence"] for row in sure]),
        "median seconds": median(row["reply"]["usage"]["seconds"] for row in pictured),
        **{kind: share([r for r in rows if r["kind"] == kind]) for kind in sorted({r["kind"] for r in rows})},
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("command", choices=["ask", "score"])
    parser.add_argument("paths", type=Path, nargs="+")
    parser.add_argument("--strategy", default="auto")
    parser.add_argument("--at-once", type=int, default=1)
    arguments = parser.parse_args()
    if arguments.command == "ask":
        ask(*arguments.paths, arguments.strategy, arguments.at_once)
    else:
        print(json.dumps(score(*arguments.paths), indent=1))


if __name__ == "__main__":
    main()
