"""Run jobs one step at a time on one thread, always stepping the most urgent."""

import itertools
import queue
import threading
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Any

from memory.embedding import runtime


@dataclass(order=True)
class Job:
    priority: int
    arrival: int
    steps: Generator[Any, None, None] = field(compare=False)
    deliver: Callable[[Any], object] = field(compare=False)
    device: str = field(compare=False)
    cancelled: bool = field(default=False, compare=False)


class Scheduler:
    """Lower priorities go first, and equal ones in order of arrival.

    A job is a generator. It yields None where it may be set aside; whatever else it yields or raises is
    delivered. A job set aside keeps its state, and a cancelled one is closed instead of stepped.
    """

    def __init__(self) -> None:
        self._jobs: queue.PriorityQueue[Job] = queue.PriorityQueue()
        self._arrivals = itertools.count()
        threading.Thread(target=self._work, daemon=True).start()

    def submit(
        self,
        steps: Generator[Any, None, None],
        priority: int,
        deliver: Callable[[Any], object],
        device: str = "cpu",
    ) -> Job:
        job = Job(priority, next(self._arrivals), steps, deliver, device)
        self._jobs.put(job)
        return job

    def _work(self) -> None:
        while True:
            self._step(self._jobs.get())

    def _step(self, job: Job) -> None:
        try:
            with runtime.device_turn(job.device):
                if job.cancelled:
                    job.steps.close()
                    return
                result = next(job.steps)
        except StopIteration:
            return
        except Exception as error:
            job.deliver(error)
            return
        if result is not None:
            job.deliver(result)
        self._jobs.put(job)
