"""A gateway that is stopped, killed or left without a disk in the middle of an ingest."""

import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from motion.chunks import plan_chunks
from motion.probe import probe
from tests.clips import solid, write_video
from tests.fakes import COLOURS, ScriptedEndpoint, fake_models
from tests.gateway import ended, eventually, findings, gateway, settings_for, upload, vector_ids
from tests.processes import Site, end

CHUNKS = 4


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    path = tmp_path_factory.mktemp("clips") / "long.mp4"
    frames = [frame for rgb in COLOURS.values() for frame in solid(rgb, 30, (96, 64), fps=2)]
    return write_video(path, frames, fps=2, options={"g": "2"})


@pytest.fixture(scope="module")
def undisturbed(clip, tmp_path_factory):
    settings = settings_for(tmp_path_factory.mktemp("data"))
    with gateway(settings, fake_models(ScriptedEndpoint())) as client:
        video_id = upload(client, clip).json()["id"]
        assert len(plan_chunks(clip, probe(clip))) == CHUNKS
        return findings(client, video_id), str(vector_ids(settings.data_dir)).replace(video_id, "")


def assert_same_result(site, video_id, undisturbed):
    with gateway(settings_for(site.data_dir), fake_models(ScriptedEndpoint())) as client:
        assert [video["status"] for video in client.get("/videos").json()["videos"]] == ["ready"]
        assert findings(client, video_id) == undisturbed[0]
        assert str(vector_ids(site.data_dir)).replace(video_id, "") == undisturbed[1]


def test_each_way_of_stopping_loses_only_the_chunk_in_hand(clip, undisturbed, tmp_path):
    with Site(tmp_path) as site, ThreadPoolExecutor() as threads:
        site.hold_after(1)
        process, client = site.serve()
        waiting = threads.submit(upload, client, clip)
        eventually(lambda: len(site.embedded()) == 2)
        assert end(process, signal.SIGTERM) == 0
        assert waiting.result().status_code == 202

        site.hold_after(3)
        process = site.start("ingest", clip)
        eventually(lambda: len(site.embedded()) == 4)
        assert end(process, signal.SIGINT) == 130
        assert "Warning" not in site.log()

        site.hold_after(5)
        process, _ = site.serve()
        eventually(lambda: len(site.embedded()) == 6)
        end(process, signal.SIGKILL)

        site.release()
        site.variables["GOPZOOM_READ_SCREEN"] = "false"
        process, client = site.serve()
        video = ended(client, waiting.result().json()["id"])
        assert end(process, signal.SIGINT) == 0
        assert len(site.embedded()) == CHUNKS + 3
        assert "Traceback" not in site.log()
    assert_same_result(site, video["id"], undisturbed)


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="limiting another process needs Linux")
def test_a_job_outlives_a_time_in_which_not_even_its_failure_can_be_written(clip, undisturbed, tmp_path):
    with Site(tmp_path, LAUNCH_LEASE_S="2") as site:
        site.hold_after(1)
        process, client = site.serve()
        video_id = upload(client, clip, wait=False).json()["id"]
        eventually(lambda: len(site.embedded()) == 2)
        # The log is shorter than this limit, and every database is longer.
        psutil.Process(process.pid).rlimit(psutil.RLIMIT_FSIZE, (50_000, psutil.RLIM_INFINITY))
        site.release()
        eventually(lambda: "failed a round" in site.log())
        assert client.get("/videos").status_code == 200
        psutil.Process(process.pid).rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY,) * 2)
        assert ended(client, video_id)["error"] is None
    assert_same_result(site, video_id, undisturbed)
