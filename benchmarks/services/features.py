"""Seconds for each feature's first use on a video, through HTTP, the command line and the page."""

from collections.abc import Sequence
from functools import partial
from statistics import median

from benchmarks.agents import answers
from benchmarks.agents.answers import GOPZOOM
from benchmarks.harness import gauges
from benchmarks.harness.bench import Bench, Served
from benchmarks.harness.footage import LONG, SHORT, VideoSpec
from benchmarks.harness.ledger import Figures
from benchmarks.resilience import padded
from benchmarks.services import page_load
from services.hosting.ownership import published
from tests.fakes import ScriptedEndpoint, fake_models
from tests.gateway import gateway, settings_for, upload

TABLE, COMMANDS_TABLE = "Seconds for each feature", "Seconds for commands that need no model"
CLIP_S = 3
RUNS = 3


def formats(bench: Bench) -> None:
    """Ten seconds in each size, codec and kind of scene."""
    _measure_all(bench, SHORT)


def lengths(bench: Bench) -> None:
    """Ten minutes and three hours of a fixed camera."""
    _measure_all(bench, LONG)


def _measure_all(bench: Bench, specs: Sequence[VideoSpec]) -> None:
    if missing := {spec: bench.footage.video(spec) for spec in specs if bench.ledger.lacks(TABLE, str(spec))}:
        with bench.gateway("features") as served:
            for spec, path in missing.items():
                ingest_s = answers.ingest(served.client, path)["total_s"]
                video_id = served.client.upload(path)["id"]
                bench.ledger.add(TABLE, str(spec), {"ingest": ingest_s, **_features(served, video_id, spec)})


def _features(served: Served, video_id: str, spec: VideoSpec) -> Figures:
    client, middle_s, address = served.client, spec.seconds / 2, published(served.folder / "data")

    def get(route: str, **params: float) -> float:
        return gauges.seconds(client.request, "GET", f"/videos/{video_id}/{route}", params=params)

    search = {"video_id": video_id, "query": "a person"}
    return {
        "ask": gauges.seconds(client.ask, video_id=video_id, question="What is the person wearing?"),
        "search": gauges.seconds(client.json, "POST", "/search", json=search),
        "frame": get("frame", time_s=middle_s),
        "clip": get("clip", start_s=middle_s, end_s=middle_s + CLIP_S),
        "motion": get("motion"),
        "memory": get("memory"),
        "`gopzoom ask`": gauges.command_seconds(GOPZOOM, "ask", video_id, "What colour is the ground?"),
        "`gopzoom search`": gauges.command_seconds(GOPZOOM, "search", "a table", "--video", video_id),
        "page": max(page_load.load_ms(address, video_id, middle_s).values()) / 1000,
    }


def commands(bench: Bench) -> None:
    """Medians from start to exit, on a library of ten-second videos."""
    if not bench.ledger.lacks(COMMANDS_TABLE, "With a server", "Without"):
        return
    folder = bench.emptied("commands")
    (clip := folder / "clip.mp4").write_bytes(bench.footage.video(SHORT[0]).read_bytes())
    run = partial(gauges.command_seconds, "env", f"GOPZOOM_DATA_DIR={folder / 'data'}", GOPZOOM)

    def measure(video_ids: list[str]) -> Figures:
        return {
            "--help": median(run("--help") for _ in video_ids),
            "list": median(run("list") for _ in video_ids),
            "motion": median(run("motion", clip) for _ in video_ids),
            "backup": median(run("backup", folder / video_id) for video_id in video_ids),
            "remove": median(run("remove", video_id) for video_id in video_ids),
        }

    with gateway(settings_for(folder / "data"), fake_models(ScriptedEndpoint())) as client:
        video_ids = [upload(client, padded(clip, f"copy-{n}", n)).json()["id"] for n in range(2 * RUNS)]
        bench.ledger.add(COMMANDS_TABLE, "With a server", measure(video_ids[:RUNS]))
    bench.ledger.add(COMMANDS_TABLE, "Without", measure(video_ids[RUNS:]))
