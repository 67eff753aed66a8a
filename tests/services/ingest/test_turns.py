"""A video is of use before its ingest ends, and a long one does not hold up the rest."""

import threading

import pytest

from services.ingest.steps import Ingest
from tests.gateway import colour_video, ended, eventually, srt, upload


@pytest.fixture
def chunks(monkeypatch):
    """Each chunk of pictures waits for a permit. `done` lists the names of the videos whose chunks ran."""
    permits, work = threading.Semaphore(0), Ingest._pictures
    permits.done = []

    def held(ingest, video, ahead, report):
        assert permits.acquire(timeout=60)
        work(ingest, video, ahead, report)
        permits.done.append(video.name)

    monkeypatch.setattr(Ingest, "_pictures", held)
    yield permits
    permits.release(100)


def long_video(tmp_path, seed):
    return colour_video(tmp_path / "long.mp4", ["red", "green", "red", "red", "blue"], shot_s=40, seed=seed)


def test_what_is_indexed_is_asked_about_and_the_rest_is_named(client, chunks, tmp_path):
    path, said = long_video(tmp_path, 901), srt((1, 2, "The gate code is 77."))
    video_id = upload(client, path, wait=False, subtitles=said).json()["id"]
    eventually(lambda: client.get(f"/videos/{video_id}").json()["answerable"])

    def ask(question, **body):
        return client.post("/ask", json={"video_id": video_id, "question": question} | body).json()

    reply = ask("what is said")
    assert (reply["answer"], reply["complete"]) == (
        '"The gate code is 77." Not indexed yet: pictures, screen text.',
        False,
    )
    for strategy in ("auto", "gopagen", "zoomv", "uniform"):
        assert ask("when is the blue wall shown", strategy=strategy)["complete"] is False
    chunks.release(2)
    eventually(lambda: len(chunks.done) == 2)
    assert ask("is there a green wall")["verdict"] == "yes"
    reply = ask("is there a blue wall")
    assert (reply["verdict"], "Not indexed yet: pictures from" in reply["answer"]) == ("unknown", True)
    chunks.release(100)
    ended(client, video_id)
    assert [ask("is there a blue wall")[field] for field in ("verdict", "complete")] == ["yes", True]
    assert client.get(f"/videos/{video_id}/memory").json()["pages"] == []


def test_a_short_video_passes_a_long_one_and_no_step_is_repeated(client, chunks, tmp_path, monkeypatch):
    monkeypatch.setattr("services.ingest.progress.TURN_S", 0.01)
    long_id = upload(client, long_video(tmp_path, 902), wait=False).json()["id"]
    eventually(lambda: client.get(f"/videos/{long_id}").json()["stage"] == "pictures")
    short = upload(client, colour_video(tmp_path / "short.mp4", ["blue"], seed=903), wait=False).json()
    long = client.get(f"/videos/{long_id}").json()
    assert (short["queue_place"], long["queue_place"]) == (1, None)
    assert 0 < short["seconds_left"] < long["seconds_left"]
    chunks.release(100)
    videos = [ended(client, video_id) for video_id in (short["id"], long_id)]
    assert [(v["status"], v["queue_place"], v["seconds_left"]) for v in videos] == [("ready", None, None)] * 2
    assert chunks.done[-1] == "long.mp4"
    blocks = client.get(f"/videos/{long_id}/motion").json()["blocks"]
    assert [block["start_s"] for block in blocks[1:]] == [block["end_s"] for block in blocks[:-1]]
    assert blocks[-1]["end_s"] == 200


def test_subtitles_that_wait_their_turn_are_named_as_missing(client, chunks, tmp_path):
    chunks.release()
    old = colour_video(tmp_path / "old.mp4", ["blue"], seed=904)
    video_id = upload(client, old, subtitles=srt((1, 2, "It opens at six."))).json()["id"]
    busy, waiting = (
        upload(client, colour_video(tmp_path / "a.mp4", ["red"], seed=seed), wait=False).json()["id"]
        for seed in (905, 906)
    )
    eventually(lambda: client.get(f"/videos/{busy}").json()["stage"] == "pictures")
    video = client.put(f"/videos/{video_id}/subtitles", content=srt((1, 2, "It opens at nine."))).json()
    assert video["queue_place"] == 2
    reply = client.post("/ask", json={"video_id": video_id, "question": "what is said"}).json()
    assert (reply["complete"], "the new subtitles" in reply["answer"]) == (False, True)
    chunks.release(2)
    assert [ended(client, one)["status"] for one in (waiting, video_id)] == ["ready"] * 2
