"""One process owns a data folder and publishes its address there. The others call it over HTTP."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout


@dataclass(frozen=True)
class Address:
    url: str
    api_key: str | None = field(repr=False)


class OwnedError(RuntimeError):
    """Another process owns the data folder."""


@contextmanager
def own(data_dir: Path) -> Iterator[None]:
    """The system releases the lock however the process ends."""
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = FileLock(data_dir / "owner.lock", thread_local=False)
    try:
        lock.acquire(timeout=0.2)  # `is_owned` holds it for an instant
    except Timeout:
        where = f" at {address.url}" if (address := published(data_dir)) else ""
        raise OwnedError(
            f"Another gopzoom{where} is using {data_dir}. Stop it, or set GOPZOOM_DATA_DIR to another folder."
        ) from None
    try:
        withdraw(data_dir)
        yield
    finally:
        withdraw(data_dir)
        lock.release()


def is_owned(data_dir: Path) -> bool:
    if not data_dir.is_dir():
        return False
    try:
        with FileLock(data_dir / "owner.lock", timeout=0):
            return False
    except Timeout:
        return True


def publish(data_dir: Path, address: Address) -> None:
    """Only this user can read the file, as it holds the key."""
    partial = data_dir / "owner.part"
    with open(partial, "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        json.dump(asdict(address), file)
    partial.replace(data_dir / "owner.json")


def published(data_dir: Path) -> Address | None:
    try:
        return Address(**json.loads((data_dir / "owner.json").read_text()))
    except FileNotFoundError:
        return None


def withdraw(data_dir: Path) -> None:
    (data_dir / "owner.json").unlink(missing_ok=True)
