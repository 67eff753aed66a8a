"""Commands that run or maintain the service."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from services.cli.output import JsonFlag, progress_bar, show

if TYPE_CHECKING:
    from services.settings import Settings

JsonLogs = Annotated[bool, typer.Option("--json", help="Log JSON lines.")]


def serve(
    host: Annotated[str, typer.Option(help="Any address but loopback needs GOPZOOM_API_KEY.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    ingest: Annotated[bool, typer.Option(help="With --no-ingest, only workers ingest.")] = True,
    as_json: JsonLogs = False,
) -> None:
    """Serve the API and the web page."""
    from services.hosting import serving
    from services.monitoring import logs
    from services.settings import load_settings

    logs.configure_logging(logging.INFO, as_json)
    serving.serve(load_settings(), host, port, ingests=ingest)


def worker(as_json: JsonLogs = False) -> None:
    """Ingest videos for a gateway. Needs PostgreSQL and a ChromaDB server."""
    import asyncio

    from services.hosting import serving
    from services.monitoring import logs
    from services.settings import load_settings

    logs.configure_logging(logging.INFO, as_json)
    asyncio.run(serving.work(load_settings()))


def reindex(as_json: JsonFlag = False) -> None:
    """Rebuild the vector index, as after a change of embedder."""
    from services.hosting.client import connect
    from services.hosting.ownership import OwnedError, own
    from services.settings import load_settings

    settings = load_settings()
    with progress_bar("Reindexing"):
        try:
            with own(settings.data_dir):
                reply = {"videos": _reindex_as_owner(settings)}
        except OwnedError:
            with connect(settings, ingests=False, answers=False) as client:
                reply = client.json("POST", "/reindex")
    show(reply, as_json, lambda reply: [f"Reindexed {reply['videos']} videos."])


def backup(
    target: Annotated[Path, typer.Argument(help="A folder that does not exist yet.")],
    as_json: JsonFlag = False,
) -> None:
    """Copy the library, even while it is in use. The copy is a data folder."""
    from memory.files.backup import back_up
    from memory.files.folder import DataFolder
    from services.settings import SettingsError, load_settings

    settings = load_settings()
    if settings.database_url:
        raise SettingsError("The catalog is in PostgreSQL. Run pg_dump on it, then copy the data folder.")
    if not (settings.data_dir / "FORMAT").exists():
        raise SettingsError(f"There is no library in {settings.data_dir}. Check GOPZOOM_DATA_DIR.")
    with progress_bar("Copying"):
        count = back_up(DataFolder(settings.data_dir), settings.catalog_url, target.absolute())
    show({"videos": count}, as_json, lambda _: [f"Copied {count} videos to {target}."])


def _reindex_as_owner(settings: "Settings") -> int:
    import shutil
    from contextlib import closing

    from memory.files.folder import DataFolder
    from services.wiring.runtime import Models
    from services.wiring.storage import open_library

    was_ours = (settings.data_dir / "FORMAT").exists()
    index = DataFolder(settings.data_dir).index
    if was_ours and index.exists():
        shutil.rmtree(index)  # damaged files can crash ChromaDB as it opens them
    models = Models.named_in(settings)
    with closing(open_library(settings, models.pictures, models.words)) as library:
        return library.reindex_all()
