"""`gopzoom train`: make an adapter for the motion agent, or for grounding."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from services.cli.library import media_in
from services.cli.output import JsonFlag, progress_bar, show, warn

GROUNDING_FRAMES, MOTION_FRAMES = 8, 4


def train(
    task: Annotated[Literal["motion", "grounding"], typer.Argument(help="What to train.")],
    videos: Annotated[Path, typer.Option(exists=True, file_okay=False, help="A folder of videos.")],
    out: Annotated[Path, typer.Option(file_okay=False, help="The adapter's folder. A run in it is resumed.")],
    steps: Annotated[int, typer.Option(min=1, help="In all, counting those already done.")] = 150,
    data: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="Your JSON Lines, in place of generated labels."),
    ] = None,
    model: Annotated[str | None, typer.Option(help="The base model. Default: the agent's.")] = None,
    frames: Annotated[
        int, typer.Option(min=GROUNDING_FRAMES, max=64, help="Frames in a grounding prompt.")
    ] = GROUNDING_FRAMES,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Decides the split and the labels.")] = 0,
    as_json: JsonFlag = False,
) -> None:
    """Train a LoRA adapter, and score it on videos that are kept out of training."""
    from agents.llm.adapter import Manifest
    from memory.embedding.embedders import PictureEmbedder
    from services.evaluation.question import EvaluationError
    from services.settings import VISION_MODEL, load_settings
    from services.training.dataset import TrainingError
    from services.training.job import Job
    from services.training.run import run

    settings = load_settings()
    model = model or settings.agents["motion" if task == "motion" else "global"].model or VISION_MODEL
    manifest = Manifest(
        task=task,
        base_model=str(folder.absolute()) if (folder := Path(model).expanduser()).is_dir() else model,
        frames=MOTION_FRAMES if task == "motion" else frames,
    )
    files = [] if data else media_in(videos)
    job = Job(manifest, videos, files, data, steps, seed, out.absolute())
    try:
        with progress_bar(f"Training {task}") as progress:
            report = run(job, PictureEmbedder(settings.picture_embedder), progress, warn)
    except (TrainingError, EvaluationError) as error:
        warn(f"Error: {error}")
        raise typer.Exit(1) from None
    show(report, as_json, lambda report: _summary(report, job.out))


def _summary(report: dict[str, Any], out: Path) -> Iterator[str]:
    held_out = f"{report['questions']} questions about {len(report['held_out_videos'])} held-out videos"
    yield f"{report['metric']} on {held_out}: {report['before']:.2f} before, {report['after']:.2f} after"
    yield from (f"  {name.replace('_', ' '):<20}{score:.2f}" for name, score in report["scores"].items())
    yield "Captions match their frames by {before:.3f} before, {after:.3f} after".format(**report["captions"])
    setting = f"GOPZOOM_{'MOTION' if report['task'] == 'motion' else 'GLOBAL'}_ADAPTER={out}"
    verdict = (
        "Recommended: the adapter."
        if report["use_adapter"]
        else f"Recommended: {report['recommended']}, with no adapter."
    )
    yield f"{verdict} To serve the adapter, set {setting}"
