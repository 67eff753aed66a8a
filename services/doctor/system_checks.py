"""Tries what the service depends on, and says how to mend what fails.

It takes no lock and opens neither the embedded index nor the job queue, so a gateway may be running.
"""

import asyncio
import difflib
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import httpx2
import sqlalchemy as sa

from agents.speech.voiceprints import VoiceEncoder
from memory.embedding.devices import DeviceError, find_device
from memory.errors import FolderError
from memory.files.folder import DataFolder
from services.doctor.agent_checks import Check, check_agents
from services.settings import Settings, SettingsError, load_settings, unknown_variables, variable_names

CONNECT_S = 5
MAY_CREATE = """SELECT has_database_privilege(current_database(), 'CREATE')
    AND has_schema_privilege(current_schema(), 'CREATE')"""


def examine(transport: httpx2.AsyncBaseTransport | None = None) -> list[Check]:
    """`transport` carries the agents' calls in place of the network."""
    checks = list(_spelling())
    try:
        settings = load_settings()
    except SettingsError as error:
        return [*checks, Check("settings", "values", "failed", str(error))]
    checks += [_folder(settings), _database(settings), _chroma(settings), _device(), _voices()]
    return checks + asyncio.run(check_agents(settings, transport))


def _spelling() -> Iterator[Check]:
    for name in unknown_variables():
        meant = difflib.get_close_matches(name, variable_names(), 1, 0.8)
        remedy = f"Did you mean {meant[0]}?" if meant else "See docs/settings.md."
        yield Check("settings", "names", "warning", f"{name} is no setting, and is ignored. {remedy}")


def _voices() -> Check:
    if VoiceEncoder.installed():
        return Check("machine", "voices", "ok", "Voices can be told apart.")
    remedy = "Run `pip install --no-deps resemblyzer==0.1.4`."
    return Check("machine", "voices", "warning", f"Voices on one track get no speaker. {remedy}")


def _device() -> Check:
    try:
        device, faults = find_device(0)
    except DeviceError as error:
        return Check("machine", "device", "failed", str(error))
    if device != "cpu":
        return Check("machine", "device", "ok", f"{device} works, and takes the models that it has room for.")
    if faults:
        detail = (
            f"Models run on the CPU: {'; '.join(faults)}. Free the card, or install a torch built for it."
        )
        return Check("machine", "device", "warning", detail)
    return Check("machine", "device", "ok", "Models run on the CPU.")


def _folder(settings: Settings) -> Check:
    root = settings.data_dir
    try:
        nearest = next(path for path in (root, *root.parents) if path.exists())
        tempfile.TemporaryFile(dir=nearest).close()
        if (root / "FORMAT").exists():
            DataFolder(root)
        free_gb = shutil.disk_usage(nearest).free / 1e9
    except FolderError as error:
        return Check("storage", "folder", "failed", str(error))
    except OSError as error:
        detail = f"Cannot write in {root} ({error.strerror}). Mend its rights, or set GOPZOOM_DATA_DIR."
        return Check("storage", "folder", "failed", detail)
    detail = f"{root} has {free_gb:.1f} GB free."
    if free_gb < settings.reserve_gb:
        detail += " That is below GOPZOOM_RESERVE_GB, so uploads are refused. Free some space."
        return Check("storage", "folder", "failed", detail)
    return Check("storage", "folder", "ok", detail)


def _database(settings: Settings) -> Check:
    if settings.catalog_url.startswith("sqlite"):
        return _sqlite(settings)
    try:
        url = sa.make_url(settings.catalog_url).set(drivername="postgresql+psycopg")
        engine = sa.create_engine(url, poolclass=sa.NullPool, connect_args={"connect_timeout": CONNECT_S})
        with engine.connect() as connection:
            version = connection.exec_driver_sql("SHOW server_version").scalar()
            may_create = connection.exec_driver_sql(MAY_CREATE).scalar()
    except sa.exc.DBAPIError as error:
        cause = str(error.orig).splitlines()[0]
        return Check(
            "storage", "database", "failed", f"{cause}. Start PostgreSQL, or correct GOPZOOM_DATABASE_URL."
        )
    except (sa.exc.ArgumentError, ValueError):  # these quote the address, with its password
        return Check("storage", "database", "failed", "GOPZOOM_DATABASE_URL is malformed. Check its port.")
    if not may_create:
        detail = f"{url.username} may not create tables. Make that user the owner of {url.database}."
        return Check("storage", "database", "failed", detail)
    return Check("storage", "database", "ok", f"PostgreSQL {version} answers.")


def _sqlite(settings: Settings) -> Check:
    path = Path(settings.catalog_url.removeprefix("sqlite:///"))
    if not os.path.exists(path):  # noqa: PTH110  (Path.exists raises in a folder that cannot be read)
        return Check("storage", "database", "ok", "SQLite. The catalog is made at the first start.")
    try:
        with closing(sqlite3.connect(path, timeout=CONNECT_S)) as connection:
            (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.Error as error:
        verdict = str(error)
    if verdict != "ok":
        return Check("storage", "database", "failed", f"{path} is unusable ({verdict}). Restore a backup.")
    return Check("storage", "database", "ok", "SQLite. The catalog is intact.")


def _chroma(settings: Settings) -> Check:
    if not settings.chroma_url:
        return Check("storage", "chromadb", "ok", "Embedded in the gateway, so there is no server to try.")
    url = httpx2.URL(settings.chroma_url)
    url = url.copy_with(
        port=url.port or 8000, path="/api/v2/heartbeat", userinfo=b""
    )  # as the index reads it
    try:
        if "nanosecond heartbeat" in httpx2.get(url, timeout=CONNECT_S).text:
            return Check("storage", "chromadb", "ok", f"{url.host}:{url.port} answers.")
        problem = "is not a ChromaDB 1.x server"
    except httpx2.TransportError:
        problem = "cannot be reached"
    detail = f"{url.host}:{url.port} {problem}. Start `chroma run`, or correct GOPZOOM_CHROMA_URL."
    return Check("storage", "chromadb", "failed", detail)
