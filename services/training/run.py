"""One run of `gopzoom train`: make the dataset, train, save, score and report."""

import asyncio
import json
import time
from collections.abc import Callable
from typing import Any

import memory.embedding.runtime  # noqa: F401  (sets what torch reads on import)

# isort: split
import torch

from agents.llm.adapter import Adapter
from memory.embedding.devices import GIB, choose_device, parameter_count
from memory.embedding.embedders import PictureEmbedder
from memory.embedding.model_files import fetch_model
from services.training.captions import check_captions, rehearsing
from services.training.dataset import Progress, Split, readable, shuffled
from services.training.grounding_task import GroundingTask
from services.training.in_process_server import InProcessServer
from services.training.job import Job
from services.training.joins import joins
from services.training.labelled import Rows, labelled_cases, labelled_sequences, read_rows
from services.training.model import TrainableModel
from services.training.motion_task import MotionTask
from services.training.staged_moves import staged_moves
from services.training.task import TrainingTask
from services.training.trainer import fit

FEWEST_VIDEOS = 8  # beyond this, a run prepares one video for each step
FEW_QUESTIONS = 30
BYTES_A_PARAMETER = 6  # three copies in 16 bits, or two of which one has 32
WORKING_BYTES = 4 * GIB


def run(
    job: Job, pictures: PictureEmbedder, progress: Progress, warn: Callable[[str], None]
) -> dict[str, Any]:
    began = time.monotonic()
    progress("reading the videos", 0.0)
    split, rows = _split(job, warn)
    with job.claimed(split):
        progress("loading the model", 0.0)
        name = job.manifest.base_model
        device = choose_device(name, BYTES_A_PARAMETER * parameter_count(fetch_model(name)) + WORKING_BYTES)
        server = InProcessServer(name, job.work / "cache", device)
        task = _task(job, server, split, rows, progress)
        torch.manual_seed(job.seed)
        trainable = TrainableModel(job.manifest, device)
        state = fit(
            trainable, server, rehearsing(task.examples, server), job.steps, job.seed, job.work, progress
        )
        (job.out / "report.json").unlink(missing_ok=True)
        trainable.save(job.out)
        del trainable
        adapter = Adapter.open(job.out)
        scores = asyncio.run(task.score(adapter, progress))
        if scores.questions < FEW_QUESTIONS:
            warn(f"The scores rest on only {scores.questions} questions. Add videos to rely on them.")
        progress("checking captions", 1.0)
        report = {
            **job.manifest.model_dump(),
            "name": adapter.name,
            **scores.report(),
            "captions": asyncio.run(check_captions(server, adapter, task.frames, pictures)),
            "labels": "given" if job.data else "generated",
            "training_videos": [source.name for source in split.training],
            "held_out_videos": [source.name for source in split.held_out],
            "steps": state.global_step,
            "loss": {entry["step"]: entry["loss"] for entry in state.log_history if "loss" in entry},
            "device": device,
            "seconds": round(time.monotonic() - began),
        }
        (job.out / "report.json").write_text(json.dumps(report, indent=2))
    return report


def _split(job: Job, warn: Callable[[str], None]) -> tuple[Split, Rows]:
    if job.data:
        return read_rows(job.data, job.root, job.manifest.task, job.seed)
    files = [copies[0] for copies in shuffled(job.files, job.seed)]
    sources = readable(files, job.root, max(FEWEST_VIDEOS, job.steps), warn)
    return Split.of(sources, 1 if job.manifest.task == "motion" else 2), {}


def _task(job: Job, server: InProcessServer, split: Split, rows: Rows, progress: Progress) -> TrainingTask:
    frames = job.manifest.frames
    if job.manifest.task == "motion":
        if rows:
            return MotionTask(server, labelled_cases(split, rows, frames))
        return MotionTask(server, staged_moves(server, split, job.seed, progress))
    if rows:
        return GroundingTask(server, labelled_sequences(split, rows, frames))
    return GroundingTask(server, joins(server, split, frames, job.seed, progress))
