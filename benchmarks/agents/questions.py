"""Questions about the busy hour: with no page, with pages, by `uniform`, and on a tenth of the video."""

from collections.abc import Sequence
from pathlib import Path
from statistics import median

from benchmarks.agents import answers
from benchmarks.harness import gauges
from benchmarks.harness.bench import Bench, Served
from benchmarks.harness.ledger import Figures
from benchmarks.long_video.sheet import VIDEO_NAME
from benchmarks.services import ingests
from services.evaluation.results import Result

TABLE = "Questions about the hour"
AUTO, UNPAGED, PAGED = "auto", "auto, sample", "auto, sample with pages"
COLD, WARM = "uniform, first question", "uniform, frames cached"
EARLY, ON_TENTH = "auto, about the first 6 minutes", "The same, asked of those 6 minutes"
PAGE_SAMPLE, UNIFORM_SAMPLE, TENTH_SAMPLE = 10, 5, 10
TENTH_MINUTES = 6


def hour(bench: Bench) -> None:
    """Ingest the hour, then ask all its questions, with no pages built."""
    if bench.ledger.lacks(TABLE, AUTO):
        path = bench.footage.hour() / VIDEO_NAME
        with bench.gateway("hour") as served:
            ingests.measure_ingest(bench, served, ingests.HOUR, path)
            with gauges.watching_memory(served.process) as readings:
                results = _ask(bench, served, "auto")
        bench.ledger.add(TABLE, AUTO, {**_figures(results), "peak_gb": max(readings)})


def pages(bench: Bench) -> None:
    """One gateway builds a sample's pages. The next, which has no frame or prompt cached, is timed."""
    hour(bench)
    if bench.ledger.lacks(TABLE, PAGED, WARM):
        with bench.gateway("hour", background_pages=True) as served:
            _ask(bench, served, "auto", PAGE_SAMPLE, "building")
            gauges.await_idle(served.process)
        with bench.gateway("hour") as served, gauges.watching_memory(served.process) as readings:
            paged = _ask(bench, served, "auto", PAGE_SAMPLE, "paged")
            bench.ledger.add(TABLE, UNPAGED, _figures(_unpaged(bench, paged)))
            bench.ledger.add(TABLE, PAGED, _figures(paged))
            (served.folder / "uniform.jsonl").unlink(missing_ok=True)
            cold, *warm = _ask(bench, served, "uniform", UNIFORM_SAMPLE)
            bench.ledger.add(TABLE, COLD, _figures([cold]))
            bench.ledger.add(TABLE, WARM, {**_figures(warm), "peak_gb": max(readings)})


def tenth(bench: Bench) -> None:
    """The hour's first tenth as a video of its own, and the questions that it can answer."""
    hour(bench)
    if bench.ledger.lacks(TABLE, ON_TENTH):
        path, asked = bench.footage.start_of_hour(TENTH_MINUTES), _read(bench.work / "hour" / "auto.jsonl")
        early = [
            result
            for result in asked
            if result.question.windows and max(map(max, result.question.windows)) <= 60 * TENTH_MINUTES
        ][:TENTH_SAMPLE]
        questions = path.with_suffix(".jsonl")
        moved = (result.question.model_copy(update={"video": path.name}) for result in early)
        questions.write_text("".join(f"{question.model_dump_json()}\n" for question in moved))
        with bench.gateway("tenth") as served:
            ingests.measure_ingest(bench, served, ingests.TENTH, path)
            answers.evaluate(questions, out := served.folder / "auto.jsonl", "auto")
        bench.ledger.add(TABLE, EARLY, _figures(early))
        bench.ledger.add(TABLE, ON_TENTH, _figures(_read(out)))


def _ask(bench: Bench, served: Served, strategy: str, limit: int = 0, name: str = "") -> list[Result]:
    """`gopzoom eval` with the same `--out` prints these results by kind, without asking again."""
    out = served.folder / f"{name or strategy}.jsonl"
    answers.evaluate(bench.footage.hour() / "questions.jsonl", out, strategy, str(limit or ""))
    return _read(out)


def _read(path: Path) -> list[Result]:
    results = map(Result.model_validate_json, path.read_bytes().splitlines())
    return list({result.question.id: result for result in results}.values())


def _unpaged(bench: Bench, sample: Sequence[Result]) -> list[Result]:
    ids = {result.question.id for result in sample}
    return [result for result in _read(bench.work / "hour" / "auto.jsonl") if result.question.id in ids]


def _figures(results: Sequence[Result]) -> Figures:
    answered = [result for result in results if result.score]
    marks = [result.score.correct for result in answered if result.score.correct is not None]
    return {
        "questions": len(results),
        "errors": len(results) - len(answered),
        "right": f"{sum(marks)} of {len(marks)}",
        "median_s": median(result.seconds for result in answered),
    }
