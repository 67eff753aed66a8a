"""What commands print: results on standard output, progress and errors on standard error."""

import gc
import json
import os
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def show(data: Any, as_json: bool, lines: Callable[[Any], Iterable[str]]) -> None:
    typer.echo(json.dumps(data) if as_json else "\n".join(map(plain, lines(data))))


def warn(text: str) -> None:
    typer.echo(plain(text), err=True)


def plain(text: str) -> str:
    """One line with no control characters: a file name or a subtitle must not steer the terminal."""
    return "".join(" " if unicodedata.category(character) == "Cc" else character for character in text)


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[..., None]]:
    """Yields a function that shows a stage and how far it is. A log gets a line for each stage instead."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console, title, stages = Console(stderr=True), plain(title), set()
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(title, total=None)

        def update(stage: str, share: float | None, remark: str = "") -> None:
            bar.update(
                task,
                description=f"{title}: {plain(stage)}{remark}",
                completed=share,
                total=share if share is None else 1,
            )
            if not console.is_terminal and share is not None and stage not in stages:
                stages.add(stage)
                warn(f"{title}: {stage}{remark}")

        yield update


@contextmanager
def reporting_errors() -> Iterator[None]:
    """End the process, with a plain message for any failure that the user can mend."""
    try:
        yield
    except SystemExit as leaving:
        code = leaving.code if isinstance(leaving.code, int) else 0
    except Exception as error:
        from memory.catalog.database import is_unavailable
        from memory.embedding.model_files import ModelUnavailableError
        from memory.errors import CATALOG_DOWN, FolderError, IndexUnavailableError, UnknownVideoError
        from services.hosting.client import ServiceError
        from services.hosting.ownership import OwnedError
        from services.settings import SettingsError

        of_library = FolderError | IndexUnavailableError | UnknownVideoError | ModelUnavailableError
        if is_unavailable(error):
            warn(f"Error: {CATALOG_DOWN}")
        elif isinstance(error, ServiceError | SettingsError | OwnedError | OSError | of_library):
            warn(f"Error: {error}")
        else:
            raise
        code = 1
    else:
        code = 0
    if "dbos" in sys.modules:  # an ingest step may still be running; it resumes at the next start
        from multiprocessing import util

        # As a normal exit would, or the decoders' semaphores may be reported as leaked.
        util._run_finalizers(0)  # type: ignore[attr-defined]
        sys.stdout.flush()
        os._exit(code)
    gc.freeze()  # the last collection would walk every library, only for the process to end
    sys.exit(code)
