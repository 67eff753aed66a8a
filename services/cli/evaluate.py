"""`gopzoom eval`: score a strategy on a data set."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from services.cli.output import JsonFlag, show, warn

if TYPE_CHECKING:
    from services.evaluation.question import Question
    from services.evaluation.results import ResultsFile
    from services.evaluation.videos import VideoFolder

Format = Literal[
    "gopzoom",
    "lvbench",
    "videomme",
    "motionbench",
    "longvideobench",
    "mlvu",
    "egoschema",
    "nextqa",
    "charades",
]


class Part(StrEnum):
    motion = "motion"
    reflection = "reflection"


def evaluate(
    annotations: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="The annotation file.")],
    format_name: Annotated[Format, typer.Option("--format", help="The data set's layout.")] = "gopzoom",
    videos: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="The videos' folder; else the annotation file's."),
    ] = None,
    strategy: Annotated[
        Literal["auto", "gopagen", "zoomv", "uniform"], typer.Option(help="How to answer.")
    ] = "auto",
    out: Annotated[Path, typer.Option(dir_okay=False, help="Results, a line a question; resumed.")] = Path(
        "results.jsonl"
    ),
    limit: Annotated[int | None, typer.Option(min=1, help="Ask a fixed sample, spread over kinds.")] = None,
    kind: Annotated[list[str] | None, typer.Option(help="Ask only this kind; repeatable.")] = None,
    without: Annotated[list[Part] | None, typer.Option(help="Switch a part off; repeatable.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Score a strategy on a data set of questions about videos."""
    from services.evaluation.formats import read_questions
    from services.evaluation.question import EvaluationError
    from services.evaluation.results import ResultsFile, Run
    from services.evaluation.selection import select
    from services.evaluation.summary import summarise
    from services.evaluation.tables import tables
    from services.evaluation.videos import VideoFolder

    try:
        skipped: list[str] = []
        questions = read_questions(annotations, format_name, skipped.append)
        for line in skipped:
            warn(line)
        chosen = select(questions, kind or [], limit)
        results = ResultsFile(out, Run.of(questions, strategy, [part.value for part in without or []]))
        _ask(chosen, results, VideoFolder(videos or annotations.parent))
    except EvaluationError as error:
        warn(f"Error: {error}")
        raise typer.Exit(1) from None
    summary = summarise(
        results.run, [results.latest[each.id] for each in chosen], len(questions) - len(chosen), skipped
    )
    show(summary, as_json, tables)
    if summary["errors"]:
        raise typer.Exit(1)


def _ask(questions: "list[Question]", results: "ResultsFile", videos: "VideoFolder") -> None:
    from services.evaluation.runner import ask_all, unanswered
    from services.hosting.client import connect

    pending = unanswered(questions, results, videos)
    if not pending:
        return
    with connect() as client:
        done = len(questions) - len(pending)
        for number, result in enumerate(ask_all(client, pending, videos, results.run), done + 1):
            results.append(result)
            warn(f"[{number}/{len(questions)}] {result.question.id}: {result.outcome()}")
