"""Keeps DBOS in step with the catalog, which alone says what is unfinished.

DBOS holds only the head of the queue and no history, so a round costs the same however long the queue is.
"""

import logging
import time
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple, Self

from dbos import DBOS, WorkflowStatus

from memory.catalog.videos import Catalog

log = logging.getLogger(__name__)

# Raise this when the plan changes. Unfinished videos then get new workflows, which skip what is done.
WORKFLOW_VERSION = "4"
LEASE_S = 20.0
AHEAD = 16
ACTIVE = ("PENDING", "ENQUEUED")
BROKE_OFF = "Ingest broke off. Check the free disk space and the database, then retry."


class Job(NamedTuple):
    video_id: str
    run: str
    version: str

    @property
    def workflow_id(self) -> str:
        return "-".join(self)

    @classmethod
    def of(cls, flow: WorkflowStatus) -> Self:
        return cls(*flow.workflow_id.split("-"))


class Supervisor:
    def __init__(
        self,
        catalog: Catalog,
        executor: str,
        enqueue: Callable[[Job], None],
        abandon: Callable[[str], None],
    ) -> None:
        self._catalog, self._executor, self._enqueue, self._abandon = catalog, executor, enqueue, abandon
        self._idle_since: dict[str, float] = {}

    def heartbeat(self) -> set[str]:
        return self._catalog.heartbeat(self._executor, lease_s=LEASE_S)

    def round(self, running: Collection[str]) -> None:
        """`running` holds the ids of the workflows that this process is executing."""
        flows = DBOS.list_workflows(name="ingest", load_input=False, load_output=False)
        alive = self.heartbeat()  # after the listing, so that a worker which has just started is in it
        stranded = self._stranded(flows, running)
        active = [
            flow
            for flow in flows
            if flow.status in ACTIVE
            and Job.of(flow).version == WORKFLOW_VERSION
            and flow.workflow_id not in stranded
        ]
        self._forget([flow for flow in flows if flow not in active])
        if lost := {flow.executor_id or "" for flow in active if flow.status == "PENDING"} - alive:
            log.warning("Taking over the jobs of %d silent workers", len(lost))
            DBOS.recover_workflows(sorted(lost))
        self._match([Job.of(flow) for flow in active], sum(flow.status == "PENDING" for flow in active))

    def _stranded(self, flows: Sequence[WorkflowStatus], running: Collection[str]) -> set[str]:
        """Workflows that DBOS thinks are running here, since it could not record their end on a full disk."""
        now = time.monotonic()
        self._idle_since = {
            flow.workflow_id: self._idle_since.get(flow.workflow_id, now)
            for flow in flows
            if flow.status == "PENDING" and flow.executor_id == self._executor
            if flow.workflow_id not in running
        }
        return {workflow_id for workflow_id, since in self._idle_since.items() if now - since > LEASE_S / 2}

    def _forget(self, flows: Sequence[WorkflowStatus]) -> None:
        """A video that is still unfinished then gets a new workflow, unless this one ended in an error."""
        for flow in flows:
            job = Job.of(flow)
            if job.version == WORKFLOW_VERSION and flow.status not in (*ACTIVE, "SUCCESS", "CANCELLED"):
                self._catalog.fail(job.video_id, job.run, BROKE_OFF)
        if flows:
            DBOS.delete_workflows([flow.workflow_id for flow in flows])

    def _match(self, active: Sequence[Job], busy: int) -> None:
        """Stop the attempts that are no longer wanted. A video's next attempt waits for that."""
        taken = {job.video_id for job in active}
        runs = self._catalog.unfinished_runs(len(taken), among=taken) if taken else {}
        for job in active:
            if runs.get(job.video_id) != job.run:
                self._abandon(job.video_id)
        for video_id, run in self._catalog.unfinished_runs(busy + AHEAD).items():
            if video_id not in taken:
                self._enqueue(Job(video_id, run, WORKFLOW_VERSION))
