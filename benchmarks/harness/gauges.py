"""Reads the clock, and the memory and CPU time of a process with its children."""

import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

MEMORY_EVERY_S = 2.0  # reading PSS walks every page, which takes CPU time from what is measured
IDLE_CORES = 0.15


def seconds(work: Callable[..., object], *arguments: object, **options: object) -> float:
    began = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - began


def command_seconds(*command: object) -> float:
    return seconds(subprocess.run, [str(word) for word in command], stdout=subprocess.DEVNULL, check=True)


def memory_gb(process: psutil.Process) -> float:
    """PSS, which counts a shared page once. Systems that lack it give RSS."""

    def size(member: psutil.Process) -> float:
        return member.memory_full_info().pss if psutil.LINUX else member.memory_info().rss

    return _summed(process, size) / 1e9


@contextmanager
def watching_memory(process: psutil.Process) -> Iterator[list[float]]:
    """Yields a list that fills with readings of `memory_gb`."""
    readings, ended = [memory_gb(process)], threading.Event()

    def watch() -> None:
        while not ended.wait(MEMORY_EVERY_S):
            readings.append(memory_gb(process))

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield readings
    finally:
        ended.set()
        readings.append(memory_gb(process))


def cpu_s(process: psutil.Process) -> float:
    """Children that have ended count too."""
    return _summed(process, lambda member: sum(member.cpu_times()[:4]))


def await_idle(process: psutil.Process) -> None:
    """Returns once the work in the background, such as loading models or building pages, is done."""
    while True:
        before_s = cpu_s(process)
        time.sleep(1)
        if cpu_s(process) - before_s < IDLE_CORES:
            return


def stored_mb(data_dir: Path) -> float:
    """All that the library keeps, but for the uploaded files themselves."""
    files = (path for path in data_dir.rglob("*") if path.is_file() and path.name != "source")
    return sum(path.stat().st_size for path in files) / 1e6


def _summed(process: psutil.Process, read: Callable[[psutil.Process], float]) -> float:
    total = 0.0
    for member in (process, *process.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += read(member)
    return total
