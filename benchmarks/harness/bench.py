"""What every part is given: the footage, the ledger, and gateways with the default models."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.agents import answers
from benchmarks.harness import gauges
from benchmarks.harness.footage import WARM_UP, FootageMaker
from benchmarks.harness.ledger import Ledger
from services.hosting.client import Client


@dataclass(frozen=True)
class Served:
    client: Client
    process: psutil.Process
    folder: Path


@dataclass(frozen=True)
class Bench:
    clips: Path
    work: Path
    footage: FootageMaker
    ledger: Ledger

    def emptied(self, name: str) -> Path:
        shutil.rmtree(folder := self.work / name, ignore_errors=True)
        folder.mkdir()
        return folder

    @contextmanager
    def gateway(self, name: str, *, background_pages: bool = False) -> Iterator[Served]:
        """On the library of this name. A short ingest has loaded every model, as the baselines' are."""
        folder = self.work / name
        with answers.gateway(folder, background_pages=background_pages) as (client, process):
            for video in client.json("GET", "/videos")["videos"]:
                if video["status"] != "ready":
                    client.request("DELETE", f"/videos/{video['id']}")
            answers.ingest(client, self.footage.video(WARM_UP))
            gauges.await_idle(process)
            yield Served(client, process, folder)
