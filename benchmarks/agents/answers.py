"""Accuracy and seconds of the strategies on a built video, through HTTP with the default models.

    python -m benchmarks.agents.answers BUILT WORK ingest auto ceiling uniform gopagen:12 zoomv:6

BUILT holds `video.mp4` and `questions.jsonl`. WORK keeps the library and each run's results, and a run that
was interrupted resumes. `NAME:N` asks a fixed sample of N questions. Each run gets a new gateway, so that it
finds no frame cached, unless `+` joins it to the run before. Only `pages` builds pages in the background.
Each run prints one line of JSON.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

import psutil

from benchmarks.harness.gauges import memory_gb
from services.evaluation.formats import read_questions
from services.evaluation.scoring import Reply, score
from services.hosting.client import Client, connect
from services.hosting.ownership import published, withdraw

GOPZOOM = Path(sys.executable).with_name("gopzoom")
ABLATIONS = {"no-motion": ["--without", "motion"], "no-reflection": ["--without", "reflection"]}


@contextmanager
def gateway(work: Path, *, background_pages: bool = False) -> Iterator[tuple[Client, psutil.Process]]:
    os.environ |= {"GOPZOOM_DATA_DIR": str(work / "data"), "GOPZOOM_BACKGROUND_PAGES": str(background_pages)}
    (work / "data").mkdir(parents=True, exist_ok=True)
    withdraw(work / "data")
    with (
        (work / "log").open("w") as log,
        subprocess.Popen([GOPZOOM, "serve", "--port", "0"], stderr=log) as server,
    ):
        try:
            while not published(work / "data") and server.poll() is None:
                time.sleep(0.2)
            if server.poll() is not None:
                raise RuntimeError(f"The gateway did not start. See {log.name}.")
            with connect() as client:
                client.json("POST", "/search", json={"query": "warm"})
                while _is_loading(client):
                    time.sleep(0.5)
                yield client, psutil.Process(server.pid)
        finally:
            server.terminate()


def _is_loading(client: Client) -> bool:
    """The first embedded model, if there is one, loads at once. The others wait for a call."""
    return any(
        model["state"] not in ("ready", "failed") for model in client.json("GET", "/models")["models"][:1]
    )


def ingest(client: Client, path: Path) -> dict[str, Any]:
    """Seconds from the start of the upload. What an interrupted run left of this video is removed first."""
    for known in client.json("GET", "/videos")["videos"]:
        if known["name"] == path.name:
            client.request("DELETE", f"/videos/{known['id']}")
    began, reached_s = time.monotonic(), dict[str, float]()

    def note(video: dict[str, Any]) -> None:
        if video["stage"] not in ("queued", "speech"):
            reached_s.setdefault("speech_s", time.monotonic() - began)
        if video["stage"] not in ("queued", "speech", "pictures"):
            reached_s.setdefault("pictures_s", time.monotonic() - began)
        if video["searchable"]:
            reached_s.setdefault("searchable_s", time.monotonic() - began)

    note(video := client.wait(client.upload(path), note))
    if video["status"] != "ready":
        raise RuntimeError(f"{path.name} was not ingested. {video['error']}")
    return {"video_s": video["duration_s"], **reached_s, "total_s": time.monotonic() - began}


def evaluate(questions: Path, out: Path, name: str, limit: str = "") -> dict[str, Any]:
    command = [GOPZOOM, "eval", questions, "--json", "--out", out]
    command += ABLATIONS.get(name, ["--strategy", name]) + (["--limit", limit] if limit else [])
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)


def ceiling(client: Client, built: Path) -> dict[str, Any]:
    """The vision model alone on two frames of each detail question's true window."""
    video_id, right = client.ingest(built / "video.mp4")["id"], []
    for question in read_questions(built / "questions.jsonl", "gopzoom"):
        if "detail" in question.kind:
            start_s, end_s = question.windows[0]
            asked = {
                "question": question.question,
                "options": question.options or None,
                "strategy": "uniform",
            }
            reply = client.ask(video_id=video_id, start_s=start_s, end_s=end_s, budget={"frames": 2}, **asked)
            right.append(score(question, Reply.model_validate(reply)).correct)
    return {"right": sum(map(bool, right)), "of": len(right)}


def pages(client: Client, built: Path, work: Path) -> dict[str, Any]:
    """What a page costs when it is built in the background on an idle machine."""
    video_id = client.ingest(built / "video.mp4")["id"]
    details = [q for q in read_questions(built / "questions.jsonl", "gopzoom") if "detail" in q.kind]
    for question in details[::14]:
        client.ask(video_id=video_id, question=question.question)
        time.sleep(10)
    seconds = [float(s) for s in re.findall(r"Built a page: .* ([\d.]+) s", (work / "log").read_text())]
    return {"pages": len(seconds), "median_seconds": median(seconds) if seconds else None}


def measure(client: Client, built: Path, work: Path, run: str) -> dict[str, Any]:
    name, _, limit = run.partition(":")
    if name == "ingest":
        return ingest(client, built / "video.mp4")
    if name == "ceiling":
        return ceiling(client, built)
    if name == "pages":
        return pages(client, built, work)
    return evaluate(built / "questions.jsonl", work / f"{name}.jsonl", name, limit)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("built", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument(
        "runs", nargs="+", help=f"ingest, ceiling, pages, a strategy, or one of {list(ABLATIONS)}"
    )
    arguments = parser.parse_args()
    built, work = arguments.built, arguments.work
    for runs in arguments.runs:
        with gateway(work, background_pages=runs == "pages") as (client, server):
            for run in runs.split("+"):
                result = measure(client, built, work, run)
                print(json.dumps({"run": run, "memory_gb": memory_gb(server), **result}), flush=True)


if __name__ == "__main__":
    main()
