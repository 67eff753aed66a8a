"""Clips are shared, stopped, kept apart from other work, and bounded on disk."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count

import pytest

from memory.files.folder import DataFolder
from motion.clip import write_clip
from motion.errors import MissingMediaError
from motion.probe import probe
from tests.gateway import colour_video, eventually, leaving, settings_for, upload

SEEDS = count()
CACHE_BYTES = 20_000


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    return settings_for(tmp_path_factory.mktemp("data"), clip_cache_gb=CACHE_BYTES / 1e9)


@pytest.fixture
def path(client, tmp_path):
    video = upload(client, colour_video(tmp_path / "a.mp4", ["red", "blue"], seed=next(SEEDS))).json()
    yield (path := f"/videos/{video['id']}")
    client.delete(path)


@pytest.fixture
def held(tmp_path, monkeypatch):
    """Clips of over 2 s count as long. Each notes its start and its end here, and runs once `go` exists."""

    def write_when_told(source, info, start_s, end_s, out_path, wanted):
        (mark := tmp_path / f"{wanted.stem}.running").touch()
        while end_s - start_s > 2 and wanted.exists() and not (tmp_path / "go").exists():
            time.sleep(0.02)
        try:
            write_clip(source, info, start_s, end_s, out_path, wanted)
        finally:
            mark.rename(mark.with_suffix(".ended"))

    monkeypatch.setattr("memory.files.clips.write_clip", write_when_told)
    monkeypatch.setattr("memory.files.clips.SHORT_S", 2)
    return tmp_path


def scratch(settings):
    return list(settings.data_dir.glob("scratch/*"))


def test_the_encoder_stops_when_its_mark_is_gone(tmp_path):
    source = colour_video(tmp_path / "a.mp4", ["red"])
    with pytest.raises(MissingMediaError):
        write_clip(source, probe(source), 0, 4, tmp_path / "clip", tmp_path / "wanted")
    assert list(tmp_path.iterdir()) == [source]


def test_long_exports_hold_up_nothing_and_stop_on_hang_up(client, settings, path, held, tmp_path):
    with ExitStack() as callers:
        for start_s in range(4):
            callers.enter_context(leaving(client, "GET", f"{path}/clip?start_s={start_s}"))
        eventually(lambda: list(held.glob("*.running")))
        assert client.get(f"{path}/frame").status_code == 200
        assert client.get(f"{path}/clip?end_s=1").status_code == 200
        assert client.post("/ask", json={"question": "What is blue?"}).json()["found"]
        assert upload(client, colour_video(tmp_path / "b.mp4", ["green"])).json()["status"] == "ready"
    eventually(lambda: not list(held.glob("*.running")) and len(scratch(settings)) == 1)
    assert scratch(settings)[0].name.endswith("-0-1000.mp4")


def test_equal_requests_share_one_export_which_outlasts_the_first_caller(client, path, held):
    with leaving(client, "GET", f"{path}/clip") as first, leaving(client, "GET", f"{path}/clip") as second:
        eventually(lambda: list(held.glob("*.running")))
        client.get(f"{path}/frame")  # by now both have arrived
        first.close()
        client.get(f"{path}/frame")
        (held / "go").touch()
        assert second.getresponse().read() == client.get(f"{path}/clip").content
    assert len(list(held.glob("*.ended"))) == 1


def test_deleting_the_video_stops_its_export(client, settings, path, held):
    with ThreadPoolExecutor(1) as thread:
        asking = thread.submit(client.get, f"{path}/clip")
        eventually(lambda: list(held.glob("*.running")))
        assert client.delete(path).status_code == 204
        assert asking.result().status_code == 404
    eventually(lambda: list(held.glob("*.ended")))
    assert scratch(settings) == []


def test_the_cache_keeps_the_latest_clips_within_its_bound(client, settings, path):
    sizes = [len(client.get(f"{path}/clip?start_s={n}&end_s={n + 1}").content) for n in range(8)]
    assert sum(sizes) > CACHE_BYTES >= sum(clip.stat().st_size for clip in scratch(settings)) > max(sizes)
    assert any(clip.name.endswith("-7000-8000.mp4") for clip in scratch(settings))


def test_clips_give_way_to_an_upload(client, settings, path, tmp_path, monkeypatch):
    client.get(f"{path}/clip?end_s=1").raise_for_status()
    monkeypatch.setattr(
        DataFolder, "free_bytes", lambda folder: 0 if list(folder.scratch.glob("*.mp4")) else 1e9
    )
    assert upload(client, colour_video(tmp_path / "b.mp4", ["yellow"])).json()["status"] == "ready"
    assert scratch(settings) == []
