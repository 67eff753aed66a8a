"""Decoders in processes of their own, so that a crash or a hang fails one call and nothing else."""

import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from queue import LifoQueue
from typing import Any, ParamSpec, TypeVar

import loky
from loky.backend.context import LokyContext
from loky.process_executor import TerminatedWorkerError

from motion.decoding import watchdog
from motion.errors import MediaError

P = ParamSpec("P")
T = TypeVar("T")

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")
_IDLE_S = 120  # after which a decoder exits and returns its memory


def usable_cores() -> int:
    """Cores that this process may use, within its affinity and its container's quota."""
    return int(loky.cpu_count())


class DecoderPool:
    """Runs functions in fresh interpreters, which inherit neither threads nor `__main__`.

    A call fails if it reads no packet for `patience_s`. Each decoder has an executor to itself,
    because an executor that loses one process fails every call that it holds.
    With `niceness`, the decoders give way to other processes.
    """

    def __init__(self, workers: int | None = None, *, patience_s: float = 600.0, niceness: int = 0) -> None:
        self.workers = workers or usable_cores()
        self._patience_s, self._niceness = patience_s, niceness
        self._callers = ThreadPoolExecutor(self.workers, thread_name_prefix="decoder")
        self._lock = threading.Lock()
        self._closed = False
        self._executors: dict[int, loky.ProcessPoolExecutor] = {}
        self._free: LifoQueue[int] = LifoQueue()  # the decoder used last is the one still running
        for slot in range(self.workers):
            self._free.put(slot)

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        return self._callers.submit(self._call, fn, args, kwargs)

    def close(self) -> None:
        """Cancel the calls that wait and end those that run."""
        self._callers.shutdown(wait=False, cancel_futures=True)
        with self._lock:
            self._closed = True
            executors, self._executors = list(self._executors.values()), {}
        for executor in executors:
            executor.shutdown(kill_workers=True)
        self._callers.shutdown()

    def _call(self, fn: Callable[..., T], args: tuple[Any, ...], kwargs: dict[str, Any]) -> T:
        slot = self._free.get()
        try:
            with self._lock:
                if self._closed:
                    raise RuntimeError("The decoder pool is closed.")
                if slot not in self._executors:
                    self._executors[slot] = loky.ProcessPoolExecutor(
                        1,
                        context=LokyContext(),  # importing joblib puts its own in place of the default
                        timeout=_IDLE_S,
                        initializer=_start_decoder,
                        initargs=(os.getpid(), self._niceness),
                        env=_ONE_THREAD,
                    )
                future: Future[T] = self._executors[slot].submit(_watched, self._patience_s, fn, args, kwargs)
            return future.result()
        except TerminatedWorkerError:
            with self._lock:
                self._executors.pop(slot, None)
            raise MediaError(
                "The decoder crashed, hung or ran out of memory on this file, which may be damaged. "
                "Try again, or convert the file to H.264 first."
            ) from None
        finally:
            self._free.put(slot)


def _start_decoder(parent_pid: int, niceness: int) -> None:
    def exit_with_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(0.5)
        os._exit(1)

    if niceness and hasattr(os, "nice"):
        os.nice(niceness)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then closes the pool
    threading.Thread(target=exit_with_parent, daemon=True).start()


def _watched(patience_s: float, fn: Callable[..., T], args: tuple[Any, ...], kwargs: dict[str, Any]) -> T:
    watchdog.arm(patience_s)
    try:
        return fn(*args, **kwargs)
    finally:
        watchdog.disarm()
