"""PostgreSQL, a ChromaDB server, a gateway that does not ingest, and two workers."""

import signal
import subprocess
from contextlib import closing

import psycopg
import pytest

from memory.catalog.database import open_database
from tests.gateway import colour_video, ended, eventually, findings, srt, upload, waiting
from tests.memory.schema import differences
from tests.processes import chroma_server, end, postgres_programs, shared_site

pytestmark = pytest.mark.skipif(not postgres_programs(), reason="PostgreSQL's initdb is not installed")


def come_through_outages(site, client, clip, known_id):
    """One video's ingest meets an outage of each server, and the video is deleted during a third."""
    site.hold_after((begun := len(site.embedded())) + 1)
    with site.chroma.down():
        video_id = upload(client, clip, wait=False, collection="a").json()["id"]
        assert "ChromaDB" in waiting(client, video_id)
        question = {"video_id": known_id, "question": "What is blue?", "strategy": "gopagen"}
        assert client.post("/ask", json=question).json()["citations"]
    eventually(lambda: len(site.embedded()) == begun + 2)
    with site.database.down():
        site.release()
        assert client.get("/videos").status_code == 503
        eventually(lambda: "waits. The catalog" in site.log())
    assert ended(client, video_id)["status"] == "ready"
    with site.chroma.down():
        assert client.delete(f"/videos/{video_id}").status_code == 204


def test_workers_outlast_a_death_and_outages_and_a_dump_restores_the_library(tmp_path):
    clips = [colour_video(tmp_path / f"{seed}.mp4", ["red", "blue"], seed=seed) for seed in range(3)]
    with shared_site(tmp_path, LAUNCH_LEASE_S="8") as site:
        site.hold_after(0)
        doomed, survivor = site.start("worker"), site.start("worker")
        process, client = site.serve("--no-ingest")
        said = srt((1, 2, "A heron lands."))
        ids = [upload(client, clip, wait=False, subtitles=said).json()["id"] for clip in clips]
        eventually(lambda: set(site.embedded()) == {doomed.pid, survivor.pid})
        end(doomed, signal.SIGKILL)
        site.release()
        assert [ended(client, video_id)["status"] for video_id in ids] == ["ready"] * 3
        come_through_outages(site, client, colour_video(tmp_path / "late.mp4", ["blue"]), ids[0])
        assert end(survivor, signal.SIGTERM) == 0

        question = {"video_id": ids[0], "question": "What is blue?", "strategy": "gopagen"}
        assert client.post("/ask", json=question).json()["citations"]
        assert client.delete(f"/videos/{ids.pop()}").status_code == 204
        everywhere = {"query": "heron"}
        assert {hit["video_id"] for hit in client.post("/search", json=everywhere).json()["hits"]} == set(ids)
        assert not client.post("/search", json=everywhere | {"recorded_after": "2020-01-01"}).json()["hits"]
        known = findings(client, ids[0])
        end(process, signal.SIGTERM)

        url, programs = site.variables["GOPZOOM_DATABASE_URL"], postgres_programs()
        dump = subprocess.check_output([programs / "pg_dump", "-Fc", "--exclude-schema=dbos", url])
        with closing(psycopg.connect(url, autocommit=True)) as server:
            server.execute("CREATE DATABASE restored")
        url = url.replace("/postgres", "/restored")
        subprocess.run([programs / "pg_restore", "-d", url], input=dump, check=True)
        with chroma_server(tmp_path / "empty") as chroma:
            site.variables |= {"GOPZOOM_DATABASE_URL": url, "GOPZOOM_CHROMA_URL": chroma.url}
            process, client = site.serve("--no-ingest")
            assert findings(client, ids[0]) == known
            assert {h["video_id"] for h in client.post("/search", json=everywhere).json()["hits"]} == set(ids)
        assert client.post("/search", json=everywhere).json()["hits"]
        refusal = client.post("/search", json={"moves_like": {"video_id": ids[0], "time_s": 1}})
        assert refusal.status_code == 503 and "ChromaDB" in refusal.json()["detail"]
        assert differences(open_database(url)) == []
