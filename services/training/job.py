"""What a run was asked to do, and its claim on the output folder."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from agents.llm.adapter import Manifest
from agents.llm.prompt import fingerprint
from services.training.dataset import Split, TrainingError
from services.training.trainer import steps_done


@dataclass(frozen=True)
class Job:
    manifest: Manifest
    root: Path
    files: Sequence[Path]
    """The videos to generate labels from, unless there is `data`."""
    data: Path | None
    steps: int
    seed: int
    out: Path

    @property
    def work(self) -> Path:
        return self.out / "work"

    @contextmanager
    def claimed(self, split: Split) -> Iterator[None]:
        """A folder belongs to one run. With other videos, those trained on so far could end up scored."""
        out, record, identity = self.out, self.work / "run.json", self._identity(split)
        if out.exists() and any(file != self.work for file in out.iterdir()) and not record.exists():
            raise TrainingError(f"{out} holds files, and no run to resume. Give --out a new folder.")
        self.work.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.work / "lock").acquire(timeout=0)
        except Timeout:
            raise TrainingError(f"Another run is training in {out}. Wait, or use a new folder.") from None
        with lock:
            if not (done := steps_done(self.work)):
                record.write_text(identity)
            if record.read_text() != identity:
                raise TrainingError(
                    f"{out} holds a run with another task, model, seed, frame count or set of videos. "
                    "Repeat those to resume it, or give --out a new folder."
                )
            if done > self.steps:
                raise TrainingError(f"{out} has had {done} steps. Ask for as many, or use a new folder.")
            yield

    def _identity(self, split: Split) -> str:
        files = self.files or [source.path for source in [*split.training, *split.held_out]]
        inputs = [f"{file.name} {file.stat().st_size}" for file in files]
        inputs += [self.data.read_bytes().hex()] if self.data else []
        return json.dumps(
            {**self.manifest.model_dump(), "seed": self.seed, "inputs": fingerprint(sorted(inputs))}
        )
