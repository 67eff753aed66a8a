"""A summary as tables for the terminal."""

import io
from collections.abc import Callable

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from services.evaluation.summary import Figures

_ERRORS_SHOWN = 10


def _percent(rate: Figures | None) -> str:
    return f"{rate['rate']:.0%}" if rate else "-"


def _share(rate: Figures | None) -> str:
    return f"{_percent(rate)} of {rate['of']}" if rate else "-"


def _interval(rate: Figures | None) -> str:
    return "{:.0%}-{:.0%}".format(*rate["interval"]) if rate else "-"


def _number(value: float | None, decimals: int = 1) -> str:
    return "-" if value is None else f"{value:.{decimals}f}"


_TABLES: dict[str, dict[str, Callable[[Figures], str]]] = {
    "Answers": {
        "questions": lambda f: str(f["questions"]),
        "accuracy": lambda f: _share(f["accuracy"]),
        "95%\ninterval": lambda f: _interval(f["accuracy"]),
        "not found,\nabsent": lambda f: _share(f["not_found"]["absent"]),
        "not found,\npresent": lambda f: _share(f["not_found"]["present"]),
    },
    "First citation": {
        "overlaps": lambda f: _share(f["citation_overlap"]),
        "mIoU": lambda f: _number(f["miou"], 2),
        "R@0.3": lambda f: _percent(f["recall"]["0.3"]),
        "R@0.5": lambda f: _percent(f["recall"]["0.5"]),
        "R@0.7": lambda f: _percent(f["recall"]["0.7"]),
    },
    "Cost of a question": {
        "frames": lambda f: _number(f["mean_usage"]["frames"]),
        "calls": lambda f: _number(f["mean_usage"]["model_calls"]),
        "tokens\nin": lambda f: _number(f["mean_usage"]["prompt_tokens"], 0),
        "tokens\nout": lambda f: _number(f["mean_usage"]["completion_tokens"], 0),
        "median s,\nopen": lambda f: _number(f["median_seconds"]["open"]),
        "median s,\nchoice": lambda f: _number(f["median_seconds"]["multiple_choice"]),
    },
}


def tables(summary: Figures) -> list[str]:
    """Lines to print. Kinds come from the user's file, so they are Text, never markup."""
    output = io.StringIO()
    console = Console(file=output, width=120, color_system=None)
    for title, columns in _TABLES.items():
        table = Table("kind", title=title, title_justify="left", box=box.MARKDOWN)
        for heading in columns:
            table.add_column(heading, justify="right")
        for kind, figures in [*summary["by_kind"].items(), ("overall", summary["overall"])]:
            table.add_row(Text(kind), *(cell(figures) for cell in columns.values()))
        console.print(table)
    return [*map(str.rstrip, output.getvalue().splitlines()), *_notes(summary)]


def _notes(summary: Figures) -> list[str]:
    overall, errors = summary["overall"], summary["errors"]
    notes = []
    if summary["not_asked"]:
        notes.append(f"Not asked (--kind, --limit, or no published answer): {summary['not_asked']}.")
    if summary["skipped"]:
        notes.append(f"Bad rows that were skipped, and are in no figure above: {len(summary['skipped'])}.")
    if overall["incomplete"]:
        notes.append(f"Replies whose search was cut short: {overall['incomplete']}.")
    if errors:
        notes.append(f"Failed, and in no figure above: {overall['errors']}. Run the command again to retry.")
        notes += [f"  {each['questions']} x {each['error']}" for each in errors[:_ERRORS_SHOWN]]
    if len(errors) > _ERRORS_SHOWN:
        notes.append(f"  The results file has {len(errors) - _ERRORS_SHOWN} more.")
    return notes
