"""Commands that add, list and remove videos."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import quote

import typer

from motion.suffixes import MEDIA_SUFFIXES
from motion.times import clock, length
from services.cli.output import JsonFlag, progress_bar, show, warn

if TYPE_CHECKING:
    from memory.catalog.videos import Catalog
    from memory.files.folder import DataFolder
    from services.hosting.client import Client, Json
    from services.settings import Settings

Collection = Annotated[str | None, typer.Option(help="A collection's name.")]


def ingest(
    paths: Annotated[list[Path], typer.Argument(help="Files, or folders to search for media.")],
    subtitles: Annotated[
        Path | None, typer.Option(help="For one file. Default: a file beside the video.")
    ] = None,
    subtitles_encoding: Annotated[
        str | None, typer.Option(help="For subtitles that are not in Unicode.")
    ] = None,
    collection: Collection = None,
    recorded_at: Annotated[str | None, typer.Option(help="When the recording began, in ISO 8601.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Add videos to the library. What is done already is skipped, and a bad file stops nothing."""
    from services.hosting.client import ServiceError, connect

    files = [file for path in paths for file in (media_in(path) if path.is_dir() else [path])]
    if not files or ((subtitles or recorded_at) and len(files) > 1):
        raise typer.BadParameter(
            "--subtitles and --recorded-at suit one file." if files else "no media files found."
        )
    fields = {"collection": collection, "recorded_at": recorded_at, "subtitles_encoding": subtitles_encoding}
    videos, errors = [], []
    with connect() as client:
        for file in files:
            try:
                videos.append(ingest_file(client, file, subtitles, **fields))
            except (ServiceError, OSError) as error:
                warn(f"Error: {file}: {error}")
                errors.append({"path": str(file), "detail": str(error)})
    show({"videos": videos, "errors": errors}, as_json, _table)
    raise typer.Exit(1 if errors else 0)


def ingest_file(client: "Client", file: Path, subtitles: Path | None = None, **fields: str | None) -> "Json":
    from motion.subtitles.cues import sidecar
    from services.hosting.client import ServiceError

    outages = {None}

    def report(video: "Json") -> None:
        update(video["stage"], video["progress"], _outlook(video))
        if video["waiting"] not in outages:
            outages.add(video["waiting"])
            warn(f"Waiting: {file.name}: {video['waiting']}")

    with progress_bar(file.name) as update:
        video = client.wait(client.upload(file, subtitles or sidecar(file), **fields), report)
    if video["status"] == "failed":
        raise ServiceError(409, video["error"])
    for warning in video["warnings"]:
        warn(f"Warning: {file.name}: {warning}")
    return video


def list_videos(collection: Collection = None, as_json: JsonFlag = False) -> None:
    """List the library's videos."""
    from memory.records import Filter
    from services.gateway.schemas import VideoReply
    from services.ingest.progress import forecasts
    from services.settings import load_settings

    # Unlike ChromaDB, the catalog may be read beside its owner, which saves starting a gateway.
    folder, catalog = _open_catalog(settings := load_settings())
    videos = catalog.matching(Filter(collection=collection))
    replies = map(VideoReply.of, videos, forecasts(videos, catalog, folder, settings.concurrent_ingests))
    show({"videos": [reply.model_dump(mode="json") for reply in replies]}, as_json, _table)


def remove(video_id: Annotated[str, typer.Argument(metavar="ID")], as_json: JsonFlag = False) -> None:
    """Remove a video from the library. Your own file is never touched."""
    from memory.removal import remove_video
    from services.hosting.ownership import OwnedError, own
    from services.settings import load_settings

    settings = load_settings()
    try:
        with own(settings.data_dir):
            # Loading ChromaDB would take longer than all the rest. The next gateway tidies the vectors away.
            folder, catalog = _open_catalog(settings)
            catalog.get(video_id).require_upload()
            remove_video(folder, catalog, video_id)
    except OwnedError:
        from services.hosting.client import connect

        with connect(settings, ingests=False, answers=False) as client:
            client.request("DELETE", f"/videos/{quote(video_id, safe='')}")
    show({"removed": video_id}, as_json, lambda _: [f"Removed {video_id}."])


def _open_catalog(settings: "Settings") -> "tuple[DataFolder, Catalog]":
    from memory.catalog.database import open_database
    from memory.catalog.videos import Catalog
    from memory.files.folder import DataFolder

    return DataFolder(settings.data_dir), Catalog(open_database(settings.catalog_url))


def media_in(folder: Path) -> list[Path]:
    files = (file for file in folder.rglob("*") if file.suffix.lower() in MEDIA_SUFFIXES and file.is_file())
    return sorted(
        file for file in files if not any(part[0] == "." for part in file.relative_to(folder).parts)
    )


def _table(reply: dict[str, Any]) -> Iterator[str]:
    for video in reply["videos"]:
        status = f"{video['progress']:.0%}" if video["status"] == "processing" else video["status"]
        status = "waiting" if video["waiting"] else status
        collections = "".join(f"  [{name}]" for name in video["collections"])
        about = f"{video['name']}{collections}{_outlook(video)}"
        yield f"{video['id']}  {status:<7}  {clock(video['duration_s']):>9}  {about}"
    if not reply["videos"] and "errors" not in reply:
        yield "There are no videos. Add one with `gopzoom ingest FILE`."


def _outlook(video: "Json") -> str:
    place = f"number {video['queue_place']} in the queue, " if video["queue_place"] else ""
    return f"  ({place}about {_rough_length(left_s)} left)" if (left_s := video["seconds_left"]) else ""


def _rough_length(seconds: float) -> str:
    return length(seconds if seconds < 60 else 60 * round(seconds / 60))
