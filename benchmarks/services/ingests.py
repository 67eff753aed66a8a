"""Ingest through HTTP: by length, busy against fixed, and HEVC against plain decoding."""

from pathlib import Path

import av

from benchmarks.agents import answers
from benchmarks.harness import gauges
from benchmarks.harness.bench import Bench, Served
from benchmarks.harness.footage import FIXED_QUARTER, HEVC
from tests.fakes import ScriptedEndpoint, fake_models
from tests.gateway import gateway, settings_for, upload

TABLE, HEVC_TABLE = "Ingest of 720p H.264", "1080p HEVC"
HOUR, QUARTER, TENTH, FIXED = "Busy, 60 minutes", "Busy, 15 minutes", "Busy, 6 minutes", "Fixed, 15 minutes"


def measure_ingest(bench: Bench, served: Served, row: str, path: Path) -> None:
    if bench.ledger.lacks(TABLE, row):
        data_dir, process = served.folder / "data", served.process
        before_mb, before_s = gauges.stored_mb(data_dir), gauges.cpu_s(process)
        with gauges.watching_memory(process) as readings:
            figures = answers.ingest(served.client, path)
        figures |= {"cpu_s": gauges.cpu_s(process) - before_s, "peak_gb": max(readings)}
        bench.ledger.add(TABLE, row, figures | {"stored_mb": gauges.stored_mb(data_dir) - before_mb})


def quarter(bench: Bench) -> None:
    """Fifteen minutes of a busy film, and of a fixed camera."""
    if bench.ledger.lacks(TABLE, QUARTER, FIXED):
        busy, fixed = bench.footage.start_of_hour(15), bench.footage.video(FIXED_QUARTER)
        with bench.gateway("quarter") as served:
            measure_ingest(bench, served, QUARTER, busy)
            measure_ingest(bench, served, FIXED, fixed)


def hevc(bench: Bench) -> None:
    """Ingest with stand-ins for the models, which leaves all but the model work, against decoding alone."""
    if bench.ledger.lacks(HEVC_TABLE, str(HEVC)):
        path, settings = bench.footage.video(HEVC), settings_for(bench.emptied("hevc"))
        with gateway(settings, fake_models(ScriptedEndpoint())) as client:
            upload(client, bench.footage.start_of_hour(1))  # long enough to start a second decoder
            ingest_s = gauges.seconds(lambda: upload(client, path).raise_for_status())
        figures = {"decode_s": gauges.seconds(_decode, path), "ingest_without_models_s": ingest_s}
        bench.ledger.add(HEVC_TABLE, str(HEVC), figures)


def _decode(path: Path) -> None:
    with av.open(str(path)) as container:
        container.streams.video[0].thread_type = "AUTO"
        for _ in container.decode(video=0):
            pass
