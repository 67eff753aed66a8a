"""Opens the catalog's database, SQLite or PostgreSQL, and brings its schema up to date."""

import sqlite3
from contextlib import ExitStack, closing, suppress
from typing import Any

import sqlalchemy as sa

from memory.errors import FolderError

REVISION = "0005"  # the newest in `migrations/versions`; knowing it saves loading Alembic at each start
MIGRATION_LOCK = 0x60F200
SCRUB_WAIT_S = 2.0  # for readers to finish; writers are held up meanwhile
# SQLite reports a quota, and a disk too full for its shared memory, as an I/O error.
SQLITE_NO_SPACE = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN")
# A connection, a read-only standby, a rollback, resources, a shutdown, and the server's disk.
POSTGRES_OUTAGES = ("08", "25006", "40", "53", "57", "58")


def open_database(url: str) -> sa.Engine:
    try:
        engine = _engine(sa.make_url(url))
    except (sa.exc.ArgumentError, ValueError):  # their messages may quote the password
        raise FolderError(
            "GOPZOOM_DATABASE_URL must look like postgresql://user:password@host/name."
        ) from None
    try:
        if _revision(engine) != REVISION:
            _migrate(engine)
    except sa.exc.DatabaseError as error:
        raise FolderError(
            f"The catalog cannot be opened ({str(error.orig).splitlines()[0]}). "
            "Check its database and its disk, or restore a backup."
        ) from None
    return engine


def lacks_space(error: sa.exc.DBAPIError) -> bool:
    """Whether room in the data folder may mend this failure."""
    return getattr(error.orig, "sqlite_errorname", "").startswith(SQLITE_NO_SPACE)


def is_unavailable(error: Exception) -> bool:
    """Whether a statement failed for the state of the database, so that it may work later."""
    if not isinstance(error, sa.exc.DBAPIError):
        return isinstance(error, sa.exc.TimeoutError)
    if isinstance(error.orig, sqlite3.Error):
        return lacks_space(error) or getattr(error.orig, "sqlite_errorname", "").startswith("SQLITE_BUSY")
    if state := getattr(error.orig, "sqlstate", None):
        return bool(state.startswith(POSTGRES_OUTAGES))
    return error.connection_invalidated or isinstance(error, sa.exc.OperationalError)


def empty_log(engine: sa.Engine) -> None:
    """SQLite's write-ahead log keeps old pages readable. A long reader, as a backup is, may prevent this."""
    if engine.dialect.name == "sqlite":
        with (
            suppress(sqlite3.OperationalError),
            closing(sqlite3.connect(engine.url.database or "", timeout=SCRUB_WAIT_S)) as connection,
        ):
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _engine(address: sa.URL) -> sa.Engine:
    """Errors leave out a statement's parameters, which hold users' text."""
    if address.get_backend_name() != "sqlite":
        address = address.set(drivername="postgresql+psycopg")
        limits = {"connect_timeout": 10}
        return sa.create_engine(address, connect_args=limits, pool_pre_ping=True, hide_parameters=True)
    engine = sa.create_engine(address, connect_args={"timeout": 60}, max_overflow=-1, hide_parameters=True)
    sa.event.listen(engine, "connect", _configure_sqlite)
    return engine


def _configure_sqlite(connection: Any, _: object) -> None:
    for pragma in ("foreign_keys=ON", "secure_delete=ON", "synchronous=FULL"):
        connection.execute(f"PRAGMA {pragma}")


def _revision(engine: sa.Engine) -> str | None:
    with engine.connect() as connection:
        if not sa.inspect(connection).has_table("alembic_version"):
            return None
        revision: str | None = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
        return revision


def _migrate(engine: sa.Engine) -> None:
    """Several processes may start together, so one migrates while the others wait."""
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError
    from filelock import FileLock

    config = Config()
    config.set_main_option("script_location", "memory.catalog:migrations")
    with ExitStack() as stack:
        if engine.dialect.name == "postgresql":
            connection = stack.enter_context(engine.begin())
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(MIGRATION_LOCK)))
        else:
            stack.enter_context(FileLock(f"{engine.url.database}.lock"))
            connection = stack.enter_context(engine.begin())
            # sqlite3 opens no transaction for DDL, so without BEGIN a kill would leave half a schema.
            for statement in ("PRAGMA auto_vacuum=FULL", "PRAGMA journal_mode=WAL", "BEGIN IMMEDIATE"):
                connection.exec_driver_sql(statement)
        config.attributes["connection"] = connection
        try:
            command.upgrade(config, "head")
        except CommandError as error:
            raise FolderError(f"A newer gopzoom wrote this catalog ({error}). Upgrade gopzoom.") from error
