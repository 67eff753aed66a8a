"""What a library keeps from one gateway to the next."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from memory.errors import FolderError, IndexUnavailableError
from memory.files.backup import back_up
from memory.files.folder import DataFolder
from memory.motion_database import MotionDatabase
from services.ingest import supervisor
from tests.fakes import ColourEmbedder, ScriptedEndpoint, fake_models
from tests.gateway import (
    colour_video,
    ended,
    eventually,
    findings,
    gateway,
    settings_for,
    srt,
    upload,
    vector_ids,
)


class WiderEmbedder(ColourEmbedder):
    def embed_pictures(self, jpegs):
        return super().embed_pictures(jpegs).repeat(4, axis=1) / 2

    def embed_texts(self, texts):
        return super().embed_texts(texts).repeat(4, axis=1) / 2


def state(client, video_id):
    searches = [client.post("/search", json={"query": query}).json() for query in ("green", "heron")]
    assert all(search["hits"] for search in searches)
    return client.get("/videos").json(), findings(client, video_id), searches


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A folder with one video and its pages, the video's id, and what the gateway said of it."""
    folder = tmp_path_factory.mktemp("original")
    clip = colour_video(folder / "a.mp4", ["red", "green", "blue"])
    with gateway(settings_for(folder / "data"), fake_models(ScriptedEndpoint())) as client:
        video_id = upload(client, clip, subtitles=srt((1, 3, "A heron lands."))).json()["id"]
        clip.unlink()
        client.post("/ask", json={"video_id": video_id, "question": "What is blue?", "strategy": "gopagen"})
        assert client.get(f"/videos/{video_id}/memory").json()["pages"]
        known = state(client, video_id)
    return folder / "data", video_id, known


@pytest.fixture
def settings(original, tmp_path):
    return settings_for(shutil.copytree(original[0], tmp_path / "moved é"))


@pytest.fixture
def models():
    return fake_models(ScriptedEndpoint())


def test_a_restart_in_another_place_keeps_videos_and_pages(original, settings, models):
    with gateway(settings, models) as client:
        assert state(client, original[1]) == original[2]
        assert client.get(f"/videos/{original[1]}/frame").status_code == 200


def test_a_lost_index_is_rebuilt_even_if_the_first_try_breaks_off(original, settings, models, monkeypatch):
    shutil.rmtree(settings.data_dir / "chroma")
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr(MotionDatabase, "integrate", None)
        with gateway(settings, models):
            pass
    with gateway(settings, models) as client:
        assert state(client, original[1]) == original[2]
    stored = [row for row in vector_ids(original[0]) if not row.endswith(":coarse")]
    assert vector_ids(settings.data_dir) == stored


def test_a_damaged_index_asks_for_reindex(settings, models):
    (settings.data_dir / "chroma" / "chroma.sqlite3").write_bytes(b"damaged" * 1000)
    with pytest.raises(IndexUnavailableError, match="gopzoom reindex"), gateway(settings, models):
        pass


def test_another_embedder_asks_for_reindex(original, settings, models):
    with gateway(settings, replace(models, pictures=WiderEmbedder("wider"))) as client:
        for path, body in (("/search", {"query": "red"}), ("/ask", {"question": "What is red?"})):
            refusal = client.post(path, json=body)
            assert refusal.status_code == 409 and "gopzoom reindex" in refusal.json()["detail"]
        assert client.post("/reindex").json() == {"videos": 1}
        assert state(client, original[1]) == original[2]
    assert len(rows := vector_ids(settings.data_dir)) == len(set(rows))


def test_a_backup_of_a_running_library_restores_it_with_its_queue(original, settings, tmp_path):
    endpoint, copy = ScriptedEndpoint(latency_s=3600), tmp_path / "copy"
    with gateway(settings, fake_models(endpoint)) as client:
        unfinished = upload(client, colour_video(tmp_path / "b.mp4", ["yellow"]), wait=False).json()
        eventually(lambda: endpoint.requests)
        assert back_up(DataFolder(settings.data_dir), settings.catalog_url, copy) == 2
    with pytest.raises(FolderError, match="exists already"):
        back_up(DataFolder(settings.data_dir), settings.catalog_url, copy)
    shutil.rmtree(settings.data_dir)
    with gateway(settings_for(copy), fake_models(ScriptedEndpoint())) as client:
        assert ended(client, unfinished["id"])["status"] == "ready"
        client.delete(f"/videos/{unfinished['id']}")
        assert state(client, original[1]) == original[2]


def test_work_queued_by_an_older_version_is_taken_up(settings, models, tmp_path, monkeypatch):
    endpoint = ScriptedEndpoint(latency_s=3600)
    with monkeypatch.context() as patch:
        patch.setattr(supervisor, "WORKFLOW_VERSION", "0")
        with gateway(settings, fake_models(endpoint)) as client:
            clips = [colour_video(tmp_path / f"{colour}.mp4", [colour]) for colour in ("red", "blue")]
            videos = [upload(client, clip, wait=False).json() for clip in clips]
            eventually(lambda: endpoint.requests)
    with gateway(settings, models) as client:
        assert [ended(client, video["id"])["status"] for video in videos] == ["ready", "ready"]


def test_a_newer_format_or_catalog_is_refused(settings, models):
    with closing(sqlite3.connect(settings.data_dir / "catalog.db")) as catalog, catalog:
        catalog.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(FolderError, match="newer gopzoom"), gateway(settings, models):
        pass
    (settings.data_dir / "FORMAT").write_text("99\n")
    with pytest.raises(FolderError, match="format '99'"), gateway(settings, models):
        pass
