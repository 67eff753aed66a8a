"""Durable ingest on DBOS: one workflow for each attempt at a video, one step for each part of its plan."""

import errno
import logging
import threading
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import sqlalchemy as sa
from dbos import DBOS, SetWorkflowID

from memory.catalog.database import is_unavailable
from memory.errors import UnknownVideoError
from memory.records import Video
from services.ingest import failures, progress, supervisor
from services.ingest.steps import Ingest, Step
from services.ingest.traffic import Traffic
from services.monitoring import logs, metrics
from services.settings import Settings

log = logging.getLogger(__name__)

QUEUE = "ingest"
ROUND_S = 2.0
STOP_S = 2.0  # how long a step may take to notice that the process is stopping
LAST_RESERVE = 0.1  # the share of the reserve that ingest leaves, so that the catalog can be written


class Halted(BaseException):
    """The process is stopping. DBOS records no outcome for this, so the workflow resumes later."""


class SupersededError(Exception):
    """This attempt is over: it broke off or stepped aside, the video was deleted, or another began."""


@dataclass
class Turn:
    """It can end only after a step that is not repeated, so that each turn gets somewhere."""

    began: float = field(default_factory=time.monotonic)
    is_over: bool = False
    is_given_up: bool = False


class Jobs:
    def __init__(self, settings: Settings, ingest: Ingest, traffic: Traffic) -> None:
        self._settings, self._ingest, self._traffic = settings, ingest, traffic
        self._catalog = ingest.library.catalog
        self._pace = progress.Pace(ingest.library.folder)
        # The owner of a data folder is always the same executor, so it resumes its work without waiting.
        self._executor = uuid.uuid4().hex if settings.is_shared else "owner"
        self._stopping, self._woken = threading.Event(), threading.Event()
        self._running: set[str] = set()
        self._supervisor = supervisor.Supervisor(self._catalog, self._executor, self._enqueue, self.abandon)
        self._thread = threading.Thread(target=self._supervise, name="supervisor", daemon=True)

    def start(self) -> None:
        DBOS(
            config={
                "name": "gopzoom",
                "system_database_url": self._settings.jobs_url,
                "application_version": supervisor.WORKFLOW_VERSION,
                "executor_id": self._executor,
                "log_level": "ERROR",
            }
        )

        @DBOS.workflow(name="ingest")
        def workflow(video_id: str, run: str) -> None:
            self._running.add(workflow_id := DBOS.workflow_id or "")
            try:
                self._work(video_id, run)
            finally:
                self._running.discard(workflow_id)
                self.wake()

        self._workflow = workflow
        self._supervisor.heartbeat()
        DBOS.launch()
        DBOS.register_queue(
            QUEUE,
            worker_concurrency=self._settings.concurrent_ingests,
            polling_interval_sec=0.25,
            on_conflict="always_update",
        )
        self._thread.start()

    def wake(self) -> None:
        """Look for new work now."""
        self._woken.set()

    def abandon(self, video_id: str) -> None:
        self._ingest.abandon(video_id)

    def stop(self) -> None:
        self._stopping.set()
        self._woken.set()
        self._ingest.close()
        deadline = time.monotonic() + STOP_S
        while self._running and time.monotonic() < deadline:
            time.sleep(0.02)
        if self._thread.is_alive():
            self._thread.join(STOP_S)
        DBOS.destroy(destroy_registry=True)
        with suppress(sa.exc.DBAPIError):  # the lease then ends by itself
            self._catalog.resign(self._executor)

    def _supervise(self) -> None:
        while not self._stopping.is_set():
            self._woken.clear()
            try:
                self._supervisor.round(self._running)
            except Exception as error:  # the database may be back by the next round
                log.error("The job supervisor failed a round: %r", error)
            self._woken.wait(ROUND_S)
            self._stopping.wait(0.05)  # lets a workflow that woke us record its end

    def _enqueue(self, job: supervisor.Job) -> None:
        with SetWorkflowID(job.workflow_id):
            DBOS.enqueue_workflow(QUEUE, self._workflow, job.video_id, job.run)
        DBOS.wake_queue(QUEUE)

    def _work(self, video_id: str, run: str) -> None:
        logs.subject.set(f"video {video_id}")
        turn = Turn()
        try:
            video = self._current(video_id, run)
            steps = list(self._ingest.plan(video))
            total, done = sum(step.weight for step in steps), 0.0
            # Recorded as a step, so that a workflow that is resumed leaves out the same ones.
            finished = DBOS.run_step({"name": "finished"}, self._catalog.finished_steps, video_id)
            for step in steps:
                if step.name not in finished:
                    share = (done / total, step.weight / total)
                    DBOS.run_step({"name": step.name}, self._step, video, step, share, turn)
                done += step.weight
            self._catalog.update(video_id, only_run=run, status="ready", stage="ready", progress=1.0)
            metrics.ingests.labels("ready").inc()
            log.info("Ready")
        except SupersededError:
            log.info("Stopped")
        except Exception as error:
            self._end(video_id, run, error)
        finally:
            (self._ingest.park if turn.is_given_up else self._ingest.abandon)(video_id)

    def _step(self, video: Video, step: Step, share: tuple[float, float], turn: Turn) -> None:
        if not step.weight:
            return
        report = partial(self._report, video, step.stage, *share)
        try:
            if turn.is_over and self._catalog.has_queue():
                turn.is_given_up = True
                self._catalog.step_aside(video.id, video.run)
                raise SupersededError
            report(0.0)
            self._traffic.give_way()
            self._require_space()
            self._ingest.library.require_current(self._current(video.id, video.run).embedders)
            began = time.monotonic()
            with metrics.steps.labels(step.stage).time():
                step.run(report)
            self._pace.record(step.stage, step.weight, time.monotonic() - began)
            if step.once:
                self._catalog.finish_step(video.id, step.name)
            turn.is_over = step.once and time.monotonic() - turn.began >= progress.TURN_S
        except SupersededError:
            raise
        except Exception as error:
            self._end(video.id, video.run, error)
            raise SupersededError from None

    def _end(self, video_id: str, run: str, error: Exception) -> None:
        """Record why this attempt broke off, once the catalog can be written."""
        if outage := failures.outage(error):
            log.warning("Ingest waits. %s", outage)
        while True:
            try:
                self._current(video_id, run)  # an error that stopping caused must not be recorded
                if outage:
                    self._catalog.postpone(video_id, run, outage)
                else:
                    self._catalog.fail(video_id, run, failures.reason(error))
                    metrics.ingests.labels("failed").inc()
                return
            except SupersededError:
                return
            except sa.exc.SQLAlchemyError as unrecorded:
                if not is_unavailable(unrecorded):
                    raise
            self._stopping.wait(ROUND_S)

    def _require_space(self) -> None:
        if not self._ingest.library.folder.make_room(self._settings.reserve_gb * 1e9 * LAST_RESERVE):
            raise OSError(errno.ENOSPC, "The reserve is spent")

    def _report(self, video: Video, stage: str, before: float, weight: float, part: float) -> None:
        values: dict[str, object] = {"status": "processing", "stage": stage}
        share = round(before + weight * part * 0.99, 4)
        if share > self._current(video.id, video.run).progress:  # further than ever, so no outage holds it
            values |= {"progress": share, "waiting": None, "waiting_epoch_s": None}
        self._catalog.update(video.id, only_run=video.run, **values)

    def _current(self, video_id: str, run: str) -> Video:
        """The video, if this attempt is still wanted."""
        if self._stopping.is_set():
            raise Halted
        try:
            video = self._catalog.get(video_id)
        except UnknownVideoError:
            self._ingest.library.delete(video_id)  # whatever the last step wrote
            raise SupersededError from None
        if video.run != run or video.status in ("ready", "failed"):
            raise SupersededError
        return video
