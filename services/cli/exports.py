"""Commands that write notes, shot lists, and hits or citations as files."""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from services.cli.library import ingest_file
from services.cli.output import JsonFlag, show
from services.exports.formats import ListFormat, NotesFormat

USUAL_PAGE = "http://127.0.0.1:8000"
FORMAT_HELP = "Default: the suffix of --output."

Target = Annotated[str, typer.Argument(metavar="FILE_OR_ID", help="A file, or a video's id.")]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", dir_okay=False, help="Default: standard output.")
]
PageUrl = Annotated[str | None, typer.Option(help="The web page that times link to.")]
MediaFolder = Annotated[
    str | None, typer.Option(help="The folder of your video files, for clips and times to point at.")
]


def notes(
    target: Target,
    output: Output = None,
    format: Annotated[NotesFormat | None, typer.Option(help=FORMAT_HELP)] = None,
    page_url: PageUrl = None,
    media_folder: MediaFolder = None,
    as_json: JsonFlag = False,
) -> None:
    """Write a video's notes as Markdown, with linked times and key frames."""
    chosen = _format(format, output, as_json, NotesFormat) or "md"
    _deliver(_of_video(target, "notes", _query(chosen, page_url, media_folder)), output, as_json)


def shots(
    target: Target,
    output: Output = None,
    format: Annotated[ListFormat | None, typer.Option(help=FORMAT_HELP)] = None,
    page_url: PageUrl = None,
    media_folder: MediaFolder = None,
    as_json: JsonFlag = False,
) -> None:
    """List a video's shots, or write them as CSV, Markdown or a timeline."""
    chosen = _format(format, output, as_json, ListFormat)
    data = _of_video(target, "shots", _query(chosen or "json", page_url, media_folder))
    if chosen:
        _deliver(data, output, as_json)
    else:
        show(json.loads(data), False, _shot_lines)


def export(
    reply: Annotated[
        typer.FileBinaryRead,
        typer.Argument(help="What `search --json` or `ask --json` printed. Default: standard input."),
    ] = "-",  # type: ignore[assignment]
    output: Output = None,
    format: Annotated[ListFormat | None, typer.Option(help=FORMAT_HELP)] = None,
    title: Annotated[str | None, typer.Option(help="Names the timeline or the document.")] = None,
    page_url: PageUrl = None,
    media_folder: MediaFolder = None,
    as_json: JsonFlag = False,
) -> None:
    """Write a search's hits or an answer's citations as CSV, Markdown or a timeline."""
    from services.hosting.client import connect

    chosen = _format(format, output, as_json, ListFormat) or "csv"
    # The command before this one in a pipe needs the library until it has printed.
    body = _parsed(b"" if reply.isatty() else reply.read())
    query = _query(chosen, page_url, media_folder, title=title or (output.stem if output else None))
    with connect(ingests=False, answers=False) as client:
        data = client.request("POST", "/export", params=query, json=body).content
    _deliver(data, output, as_json)


def _format(format: str | None, output: Path | None, as_json: bool, formats: Any) -> str | None:
    """Refuses, before any work is done, what could not be written."""
    if not output:
        if as_json and format not in (None, "json"):
            raise typer.BadParameter(f"--json and --format {format} together need --output.")
        if format == "zip" and sys.stdout.isatty():
            raise typer.BadParameter("a zip file needs --output.")
        return "json" if as_json else format
    if not output.parent.is_dir():
        raise typer.BadParameter(f"there is no folder {str(output.parent)!r}.", param_hint="--output")
    if (chosen := format or output.suffix.lower()[1:]) not in get_args(formats):
        suffixes = ", ".join(f".{suffix}" for suffix in get_args(formats))
        raise typer.BadParameter(f"end it in one of {suffixes}, or give --format.", param_hint="--output")
    return chosen


def _query(format: str, page_url: str | None, media_folder: str | None, **more: str | None) -> dict[str, str]:
    query = {"format": format, "page_url": page_url or _served_page(), "media_folder": media_folder, **more}
    return {name: value.encode(errors="replace").decode() for name, value in query.items() if value}


def _served_page() -> str:
    """Links must outlive the gateway that a command starts for itself, which makes up a key of its own."""
    from services.hosting.ownership import is_owned, published
    from services.settings import load_settings

    settings = load_settings()
    key = settings.api_key and settings.api_key.get_secret_value()
    address = published(settings.data_dir) if is_owned(settings.data_dir) else None
    return address.url if address and address.api_key == key else USUAL_PAGE


def _of_video(target: str, route: str, query: dict[str, str]) -> bytes:
    from services.hosting.client import connect

    is_file = Path(target).is_file()
    if not is_file and not re.fullmatch(r"\w+", target):
        raise typer.BadParameter(f"there is no file {target!r}.", param_hint="FILE_OR_ID")
    with connect(ingests=is_file, answers=is_file) as client:
        video_id = ingest_file(client, Path(target))["id"] if is_file else target
        return client.request("GET", f"/videos/{video_id}/{route}", params=query).content


def _parsed(data: bytes) -> Any:
    try:
        return json.loads(data)
    except ValueError:
        raise typer.BadParameter(
            "it is not JSON. Give what `gopzoom search --json` or `gopzoom ask --json` prints.",
            param_hint="REPLY",
        ) from None


def _deliver(data: bytes, output: Path | None, as_json: bool) -> None:
    if output:
        output.write_bytes(data)
        show({"path": str(output)}, as_json, lambda _: [f"Wrote {output}."])
    else:
        typer.echo(data, nl=as_json)


def _shot_lines(reply: dict[str, Any]) -> Iterator[str]:
    for shot in reply["shots"]:
        yield "{number:>4} {start:>9} {end:>9}  {camera:<20}  {text}".format(**shot).rstrip()
