"""An outage is waited out. Whatever else goes wrong fails one job with a reason, and a retry finishes it."""

import errno
import itertools
import sqlite3
import threading
from contextlib import closing

import httpx2
import psutil
import pytest

from agents.errors import ContextOverflowError, EndpointError
from agents.llm.endpoint import Endpoint
from agents.structural_memory.global_memory import GlobalMemory
from memory.files.folder import DataFolder
from services.ingest import supervisor
from services.ingest.jobs import Jobs
from services.ingest.steps import Ingest
from tests.fakes import raising
from tests.gateway import colour_video, ended, eventually, srt, upload, vector_ids, waiting

SEEDS = itertools.count()


@pytest.fixture
def new_clip(tmp_path):
    return lambda shot_s=1: colour_video(tmp_path / "a.mp4", ["red", "blue"], shot_s=shot_s, seed=next(SEEDS))


class Gate:
    """Holds ingest inside the picture embedder."""

    def __init__(self, embed):
        self.reached, self.opened, self._embed = threading.Event(), threading.Event(), embed

    def __call__(self, jpegs):
        self.reached.set()
        assert self.opened.wait(60)
        return self._embed(jpegs)


@pytest.fixture
def gate(models, monkeypatch):
    monkeypatch.setattr(models.pictures, "embed_pictures", gate := Gate(models.pictures.embed_pictures))
    yield gate
    gate.opened.set()


def workflows(settings):
    with closing(sqlite3.connect(settings.data_dir / "jobs.db")) as jobs:
        return sum(
            jobs.execute(f"SELECT count(*) FROM {table}").fetchone()[0]
            for table in ("workflow_status", "operation_outputs")
        )


def down(_):
    return httpx2.Response(503, headers={"retry-after-ms": "1"})


def retried(client, video):
    assert client.post(f"/videos/{video['id']}/retry").status_code == 200
    return ended(client, video["id"])


def test_a_video_with_nothing_indexed_takes_no_question_and_no_retry(client, gate, new_clip):
    reply = upload(client, new_clip(), wait=False)
    video_id = reply.json()["id"]
    assert reply.status_code == 202 and gate.reached.wait(60)
    refusal = client.post("/ask", json={"video_id": video_id, "question": "What is it?"})
    assert refusal.status_code == 409 and "still processing" in refusal.json()["detail"]
    assert client.post(f"/videos/{video_id}/retry").status_code == 409
    assert client.get(f"/videos/{video_id}/thumbnail").status_code == 409
    client.put(f"/videos/{video_id}/subtitles", content=srt((0, 1, "Just in time."))).raise_for_status()
    gate.opened.set()
    assert ended(client, video_id)["status"] == "ready"
    assert "Just in time." in client.get(f"/videos/{video_id}/transcript").text


def test_the_queue_waits_out_a_dead_endpoint_and_stays_searchable(
    client, endpoint, models, new_clip, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setattr(endpoint, "script", down)
        ids = [upload(client, new_clip(), wait=False).json()["id"] for _ in range(3)]
        assert all("127.0.0.1:9" in waiting(client, video_id) for video_id in ids)
        assert all(client.get(f"/videos/{video_id}").json()["searchable"] for video_id in ids)
        assert "127.0.0.1:9" in client.post("/ask", json={"video_id": ids[0], "question": "What?"}).text
        monkeypatch.setattr(models.pictures, "embed_pictures", raising(AssertionError("a step was repeated")))
    videos = [ended(client, video_id) for video_id in ids]
    assert [(v["status"], v["waiting"], v["error"]) for v in videos] == [("ready", None, None)] * 3


def test_a_caller_does_not_wait_for_ever_and_may_retry_at_once(client, endpoint, new_clip, monkeypatch):
    monkeypatch.setattr("services.ingest.patience.PATIENCE_S", 0.3)
    monkeypatch.setattr("memory.catalog.videos.SHORTEST_PAUSE_S", 3600)
    monkeypatch.setattr("memory.catalog.videos.LONGEST_PAUSE_S", 3600)
    with monkeypatch.context() as patch:
        patch.setattr(endpoint, "script", down)
        reply = upload(client, new_clip())
    assert (reply.status_code, reply.json()["stage"]) == (202, "waiting")
    assert upload(client, new_clip()).json()["status"] == "ready"  # the queue is not held up
    assert retried(client, reply.json())["status"] == "ready"


def test_a_video_stays_answerable_through_new_subtitles(client, new_clip, monkeypatch):
    video = upload(client, new_clip()).json()
    path, question = f"/videos/{video['id']}", {"video_id": video["id"], "question": "What is blue?"}
    with monkeypatch.context() as patch:
        patch.setattr(GlobalMemory, "build", raising(EndpointError("It is down.")))
        client.put(f"{path}/subtitles", content=srt((0, 1, "Walrus."))).raise_for_status()
        assert waiting(client, video["id"]) and "Walrus." in client.get(f"{path}/transcript").text
        assert client.post("/ask", json=question | {"start_s": 1.1}).json()["found"]
    assert ended(client, video["id"])["status"] == "ready"
    monkeypatch.setattr(Ingest, "plan", raising(RuntimeError("broken")))
    assert "RuntimeError" in retried(client, video)["error"]
    assert client.post("/ask", json=question).json()["found"]


def test_a_request_that_can_never_work_fails_its_video(client, endpoint, new_clip, monkeypatch):
    monkeypatch.setattr(Endpoint, "complete", raising(ContextOverflowError("It does not fit.")))
    monkeypatch.setattr(Endpoint, "shrink_context", lambda *_: None)
    video = upload(client, new_clip()).json()
    assert (video["status"], video["waiting"]) == ("failed", None) and "does not fit" in video["error"]
    monkeypatch.undo()
    reply = client.post("/ask", json={"video_id": video["id"], "question": "What is blue?"}).json()
    assert (reply["found"], reply["complete"], "the summary" in reply["answer"]) == (True, False, True)


@pytest.mark.parametrize("status", [400, 401, 404])
def test_a_refusal_is_not_waited_out(client, endpoint, new_clip, monkeypatch, status):
    monkeypatch.setattr(
        endpoint, "script", lambda _: httpx2.Response(status, json={"error": {"message": "No"}})
    )
    video_id = upload(client, new_clip(), wait=False).json()["id"]
    assert "127.0.0.1:9" in ended(client, video_id, 30)["error"]


def test_a_retry_withdraws_the_warning_of_a_missing_summary(client, endpoint, new_clip, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(endpoint, "script", lambda _: " ")
        video = upload(client, new_clip()).json()
    assert video["status"] == "ready" and video["warnings"]
    assert client.post("/ask", json={"video_id": video["id"], "question": "What is blue?"}).json()["complete"]
    assert retried(client, video)["warnings"] == []


def test_a_decoder_that_crashes(client, new_clip, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("services.ingest.steps.analyse_chunk", lambda *_, **__: psutil.Process().kill())
        video = upload(client, new_clip()).json()
    assert video["status"] == "failed" and "decoder crashed" in video["error"]
    assert retried(client, video)["status"] == "ready"


def test_a_full_disk(client, new_clip, monkeypatch):
    full = raising(OSError(errno.ENOSPC, "No space left on device"))
    with monkeypatch.context() as patch:
        patch.setattr(DataFolder, "write", full)
        video = upload(client, new_clip(), wait=False).json()
        assert "disk is full" in waiting(client, video["id"])
    assert ended(client, video["id"])["status"] == "ready"
    monkeypatch.setattr(DataFolder, "keep_source", full)
    assert upload(client, new_clip()).status_code == 507


def test_ingest_stops_before_the_disk_is_full(client, settings, gate, new_clip, monkeypatch):
    video = upload(client, new_clip(), wait=False).json()
    assert gate.reached.wait(60)
    monkeypatch.setattr(settings, "reserve_gb", 1e9)
    gate.opened.set()
    assert "disk is full" in waiting(client, video["id"])
    client.delete(f"/videos/{video['id']}")


def test_a_failure_that_only_dbos_recorded(client, new_clip, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Jobs, "_work", raising(RuntimeError("broken")))
        video = upload(client, new_clip()).json()
    assert (video["status"], video["error"]) == ("failed", supervisor.BROKE_OFF)
    assert retried(client, video)["status"] == "ready"


def test_a_long_queue_stays_in_the_catalog_and_history_is_dropped(
    client, settings, gate, new_clip, monkeypatch
):
    monkeypatch.setattr(supervisor, "AHEAD", 1)
    videos = [upload(client, new_clip(), wait=False).json() for _ in range(5)]
    assert gate.reached.wait(60)
    eventually(lambda: workflows(settings) == 2 + 2)  # and the two steps before the pictures
    gate.opened.set()
    assert [ended(client, video["id"])["status"] for video in videos] == ["ready"] * 5
    eventually(lambda: workflows(settings) == 0)


def test_deleting_stops_a_job_that_waits_for_a_model(client, settings, endpoint, new_clip, monkeypatch):
    monkeypatch.setattr(endpoint, "latency_s", 3600)
    endpoint.requests.clear()
    video = upload(client, new_clip(), wait=False).json()
    eventually(lambda: endpoint.requests)
    assert client.delete(f"/videos/{video['id']}").status_code == 204
    eventually(lambda: workflows(settings) == 0, 20)


def test_deleting_mid_ingest_leaves_no_file_or_vector(client, settings, models, new_clip, monkeypatch):
    first, gate = models.pictures.embed_pictures, Gate(models.pictures.embed_pictures)
    calls = itertools.chain([first], itertools.repeat(gate))
    monkeypatch.setattr(models.pictures, "embed_pictures", lambda jpegs: next(calls)(jpegs))
    video_id = upload(client, new_clip(shot_s=35), wait=False).json()["id"]
    assert gate.reached.wait(60) and video_id in str(vector_ids(settings.data_dir))
    assert client.get(f"/videos/{video_id}/clip?end_s=1").status_code == 200
    assert client.delete(f"/videos/{video_id}").status_code == 204
    gate.opened.set()
    eventually(lambda: workflows(settings) == 0)
    assert not list(settings.data_dir.rglob(f"*{video_id}*"))
    assert video_id not in str(vector_ids(settings.data_dir))
