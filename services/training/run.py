"""One run of `gopzoom train`: make the material, train, save, score and report."""

import asyncio
import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from memory import runtime

# isort: split
import torch
from filelock import FileLock, Timeout

from agents.adapter import Adapter, Manifest
from agents.errors import ModelOutputError
from agents.meter import Meter
from agents.prompt import Prompt, fingerprint, thinned
from agents.team import CaptionAgent
from memory.embedders import PictureEmbedder
from memory.frames import Frame
from services.training import labelled
from services.training.grounding_task import GroundingTask
from services.training.joins import joins
from services.training.material import Progress, Split, TrainingError, readable, shuffled
from services.training.motion_task import MotionTask
from services.training.staged_moves import staged_moves
from services.training.student import Student
from services.training.studio import Studio
from services.training.task import Scores, TrainingTask
from services.training.trainer import fit, steps_done

FEWEST_VIDEOS = 8  # beyond this, a run prepares one video for each step
CAPTIONED_FRAMES = 8
MARGIN = 0.02  # an adapter must win by this much to be worth serving


@dataclass(frozen=True)
class Run:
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


def train(
    run: Run, pictures: PictureEmbedder, progress: Progress, warn: Callable[[str], None]
) -> dict[str, Any]:
    began = time.monotonic()
    progress("reading the videos", 0.0)
    split, rows = _split(run, warn)
    with _claimed(run):
        progress("loading the model", 0.0)
        studio = Studio(run.manifest.base_model, run.work / "cache")
        task = _task(run, studio, split, rows, progress)
        torch.manual_seed(run.seed)
        student = Student(run.manifest)
        state = fit(student, studio, task.examples, run.steps, run.seed, run.work, progress)
        (run.out / "report.json").unlink(missing_ok=True)
        student.save(run.out)
        del student
        adapter = Adapter.open(run.out)
        scores = asyncio.run(task.score(adapter, progress))
        progress("checking captions", 1.0)
        report = {
            **run.manifest.model_dump(),
            "name": adapter.name,
            **_verdict(scores),
            "captions": asyncio.run(_captions(studio, adapter, task.frames, pictures)),
            "labels": "given" if run.data else "generated",
            "training_videos": [source.name for source in split.training],
            "held_out_videos": [source.name for source in split.held_out],
            "steps": state.global_step,
            "loss": {entry["step"]: entry["loss"] for entry in state.log_history if "loss" in entry},
            "device": runtime.device(),
            "seconds": round(time.monotonic() - began),
        }
        (run.out / "report.json").write_text(json.dumps(report, indent=2))
    return report


def _split(run: Run, warn: Callable[[str], None]) -> tuple[Split, labelled.Rows]:
    if run.data:
        return labelled.read_rows(run.data, run.root, run.manifest.task, run.seed)
    files = [copies[0] for copies in shuffled(run.files, run.seed)]
    sources = readable(files, run.root, max(FEWEST_VIDEOS, run.steps), warn)
    return Split.of(sources, 1 if run.manifest.task == "motion" else 2), {}


def _task(run: Run, studio: Studio, split: Split, rows: labelled.Rows, progress: Progress) -> TrainingTask:
    frames = run.manifest.frames
    if run.manifest.task == "motion":
        cases = (
            labelled.labelled_cases(split, rows, frames)
            if rows
            else staged_moves(studio, split, run.seed, progress)
        )
        return MotionTask(studio, cases)
    reels = (
        labelled.labelled_reels(split, rows, frames)
        if rows
        else joins(studio, split, frames, run.seed, progress)
    )
    return GroundingTask(studio, reels)


@contextmanager
def _claimed(run: Run) -> Iterator[None]:
    """A folder belongs to one run. With other videos, those trained on so far could end up being scored."""
    inputs = (
        [run.data.read_bytes().hex()] if run.data else [f"{f.name} {f.stat().st_size}" for f in run.files]
    )
    identity = json.dumps(
        {**run.manifest.model_dump(), "seed": run.seed, "inputs": fingerprint(sorted(inputs))}
    )
    record = run.work / "run.json"
    if run.out.exists() and any(file != run.work for file in run.out.iterdir()) and not record.exists():
        raise TrainingError(f"{run.out} holds files, and no run to resume. Give --out a new folder.")
    run.work.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(run.work / "lock").acquire(timeout=0)
    except Timeout:
        raise TrainingError(
            f"Another run is training in {run.out}. Wait for it, or use a new folder."
        ) from None
    with lock:
        if (done := steps_done(run.work)) and record.read_text() != identity:
            raise TrainingError(
                f"{run.out} holds a run with another task, model, seed, frame count or set of videos. "
                "Repeat those to resume it, or give --out a new folder."
            )
        if done > run.steps:
            raise TrainingError(
                f"{run.out} has had {done} steps. Ask for at least that many, or use a new folder."
            )
        if not done:
            record.write_text(identity)
        yield


def _verdict(scores: Scores) -> dict[str, Any]:
    by_method = {name: round(float(score), 3) for name, score in scores.by_method.items()}
    wins = by_method[scores.after] >= by_method[scores.rival] + MARGIN
    return {
        "metric": scores.metric,
        "questions": scores.questions,
        "before": by_method[scores.before],
        "after": by_method[scores.after],
        "scores": by_method,
        "recommended": scores.after if wins else scores.rival,
        "use_adapter": wins,
    }


async def _captions(
    studio: Studio, adapter: Adapter, frames: Sequence[Frame], pictures: PictureEmbedder
) -> dict[str, Any]:
    """How well captions match their frames, without the adapter and with it: the embedder's cosine."""
    frames = thinned([*{frame.jpeg: frame for frame in frames}.values()], CAPTIONED_FRAMES)
    seen, found = pictures.embed_pictures([frame.jpeg for frame in frames]), dict[str, Any]()
    for name, agent in {
        "before": studio.agent(CaptionAgent),
        "after": studio.agent(CaptionAgent, adapter),
    }.items():
        texts = [""] * len(frames)
        for index, frame in enumerate(frames):
            with suppress(ModelOutputError):
                texts[index] = await agent.write(
                    Meter(), Prompt("caption/detail", frames=[frame], tuned=True), 48
                )
        found[name] = round(float((seen * pictures.embed_texts(texts)).sum(1).mean()), 4)
        found[f"texts_{name}"] = texts
    return found
