"""Deleting and backing up on a file system that is really full."""

import signal
import subprocess
import sys
from contextlib import ExitStack

import pytest

from memory.errors import FolderError
from memory.files.backup import back_up
from memory.files.folder import DataFolder
from memory.records import Filter, Passage, Span
from services.cli.library import remove
from tests.disks import NoDiskError, fill, small_disk
from tests.fakes import ScriptedEndpoint, fake_models
from tests.gateway import colour_video, eventually, gateway, settings_for, upload
from tests.libraries import add, opened
from tests.processes import ROOT


@pytest.fixture
def disk(tmp_path):
    with ExitStack() as stack:
        try:
            yield stack.enter_context(small_disk(tmp_path / "disk", 40))
        except NoDiskError as error:
            pytest.skip(str(error))


def stocked(library, source_bytes, passages=1):
    library.folder.write(library.folder.source(video_id := add(library)), bytes(source_bytes))
    said = [Passage(30 * n, 30 * n + 29, "speech", f"Line {n}. " * 50) for n in range(passages)]
    library.store_texts(video_id, Span(0, 1e9), "speech", said)
    return video_id


def test_a_gateway_shows_and_deletes_videos_on_a_full_disk(disk, tmp_path):
    with gateway(settings_for(disk / "data"), fake_models(ScriptedEndpoint())) as client:
        clips = [colour_video(tmp_path / f"{seed}.mp4", ["red"], seed=seed) for seed in range(3)]
        ids = [upload(client, clip).json()["id"] for clip in clips[:2]]
        fill(disk)
        assert upload(client, clips[2]).status_code == 507
        assert client.get(f"/videos/{ids[0]}/clip").status_code == 507
        assert client.get(f"/videos/{ids[0]}/frame").status_code == 200
        assert client.post("/ask", json={"question": "What is red?"}).json()["found"]
        assert client.delete(f"/videos/{ids[0]}").status_code == 204
        assert [video["id"] for video in client.get("/videos").json()["videos"]] == ids[1:]
        assert [path.name for path in disk.glob("data/videos/*")] == ids[1:]


def test_a_video_with_many_rows_makes_room_for_its_own_deletion(disk):
    with opened(disk) as library:
        large, kept = stocked(library, 10_000_000, passages=4000), stocked(library, 10)
        library.tidy()
        fill(disk)
        library.delete(large)
        assert [video.id for video in library.catalog.matching(Filter())] == [kept]
        assert library.folder.free_bytes() > 10_000_000


def test_the_command_removes_a_tiny_video_with_no_gateway(disk, monkeypatch):
    with opened(disk) as library:
        video_id = stocked(library, 10)
        library.tidy()
    fill(disk)
    monkeypatch.setenv("GOPZOOM_DATA_DIR", str(disk))
    remove(video_id)
    assert not list(disk.glob("videos/*"))


@pytest.mark.parametrize("free_bytes", [0, 50_000, 2_000_000])
def test_a_backup_to_a_full_disk_says_so_and_leaves_nothing(disk, tmp_path, free_bytes):
    with (filler := fill(disk)).open("r+b") as file:
        file.truncate(filler.stat().st_size - free_bytes)
    with opened(tmp_path / "data") as library:
        stocked(library, 3_000_000)
        with pytest.raises(FolderError, match="disk is full"):
            back_up(library.folder, f"sqlite:///{tmp_path}/data/catalog.db", disk / "copy")
    assert list(disk.iterdir()) == [filler]


STALLED_BACKUP = """
import sys, time, pathlib
from memory.files.backup import DataFolder, back_up
DataFolder.copy_video = lambda *_: time.sleep(600)
back_up(DataFolder(pathlib.Path(sys.argv[1])), sys.argv[2], pathlib.Path(sys.argv[3]))
"""


def test_a_killed_backup_is_cleared_away_and_a_running_one_is_not(tmp_path):
    root, backups = tmp_path / "data", tmp_path / "backups"
    url = f"sqlite:///{root}/catalog.db"
    with opened(root) as library:
        stocked(library, 10)
    (mine := backups / "monday.part").mkdir(parents=True)
    with subprocess.Popen(
        [sys.executable, "-c", STALLED_BACKUP, root, url, backups / "monday"], cwd=ROOT
    ) as run:
        try:
            (partial,) = eventually(lambda: list(backups.glob("*/*/catalog.db")))
            assert back_up(DataFolder(root), url, backups / "sunday") == 1 and partial.exists()
        finally:
            run.send_signal(signal.SIGKILL)
    assert back_up(DataFolder(root), url, backups / "monday") == 1
    assert set(backups.iterdir()) == {mine, backups / "sunday", backups / "monday"}
