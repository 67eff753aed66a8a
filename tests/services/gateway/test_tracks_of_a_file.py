"""A file with several cameras, sound tracks or a subtitle track, from upload to answer."""

from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest

from motion.decoding.audio import read_audio
from motion.probe import probe
from motion.subtitles.cues import Cue, Subtitles
from tests.clips import tone, write_audio
from tests.fakes import ScriptedEndpoint, Silent, colour_of, fake_models
from tests.gateway import colour_video, gateway, refused, settings_for, srt, upload
from tests.motion.streams import join


class Hearing(Silent):
    def transcribe(self, samples, offset_s, subtitles):
        return [Cue(2, 3, f"Heard beside {len(subtitles.cues)} cue.")]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tracks")


@pytest.fixture(scope="module")
def client(folder):
    models = replace(fake_models(ScriptedEndpoint()), speech=Hearing())
    with gateway(settings_for(folder / "data"), models) as client:
        yield client


def two_cameras(client, folder, seed=0, **fields):
    front = colour_video(folder / "front.mp4", ["red"], seed=seed)
    rear = colour_video(folder / "rear.mp4", ["blue"], seed=seed + 1)
    return upload(client, join(folder / "drive.mp4", (front, {}), (rear, {})), **fields).json()


@pytest.fixture(scope="module")
def drive(client, folder):
    return two_cameras(client, folder, subtitles=srt((1, 2, "The gate code is 77.")), collection="car")


def ask(client, question, **body):
    return client.post("/ask", json={"question": question} | body).raise_for_status().json()


def test_a_file_is_listed_once_and_each_camera_has_its_pictures(client, drive):
    assert [video["id"] for video in client.get("/videos?collection=car").json()["videos"]] == [drive["id"]]
    for part in ("frame", "thumbnail"):
        shown = [colour_of(client.get(f"/videos/{camera}/{part}").content) for camera in drive["cameras"]]
        assert shown == ["red", "blue"]
    rear = client.get(f"/videos/{drive['cameras'][1]}").json()
    assert (rear["camera"], rear["status"], rear["collections"]) == (2, "ready", ["car"])
    assert "77" in client.get(f"/videos/{rear['id']}/transcript").text


@pytest.mark.parametrize("scope", ["video_id", "collection"])
def test_what_only_the_second_camera_shows_is_found(client, drive, scope):
    scope = {scope: drive["id"] if scope == "video_id" else "car"}
    reply = ask(client, "is there a blue wall", **scope)
    assert (reply["verdict"], reply["citations"][0]["video_id"]) == ("yes", drive["cameras"][1])
    hits = client.post("/search", json={"query": "blue"} | scope).json()["hits"]
    assert hits[0]["video_id"] == drive["cameras"][1]


def test_a_tool_covers_every_camera(client, drive):
    found = client.post("/tools/find_all", json={"video_id": drive["id"], "what": "a blue wall"}).json()
    assert [item["video_id"] for item in found["evidence"]] == drive["cameras"][1:]


def test_a_denial_speaks_for_both_cameras_and_speech_is_answered_once(client, drive):
    reply = ask(client, "is there a yellow wall", video_id=drive["id"])
    assert (reply["verdict"], reply["complete"], "2 cameras" in reply["answer"]) == ("no", True, True)
    assert ask(client, "what is said", video_id=drive["cameras"][1])["answer"] == '"The gate code is 77."'


@pytest.mark.parametrize("strategy", ["gopagen", "zoomv", "uniform"])
def test_every_strategy_visits_both_cameras(client, drive, strategy):
    reply = ask(client, "What happens?", video_id=drive["id"], strategy=strategy)
    assert {step["video_id"] for step in reply["trace"]} >= set(drive["cameras"])


def test_cameras_change_and_go_with_their_file(client, folder):
    first, second = two_cameras(client, folder, seed=5)["cameras"]
    assert refused(client.delete(f"/videos/{second}"), 409, first)
    client.patch(f"/videos/{first}", json={"name": "Commute"})
    assert client.get(f"/videos/{second}").json()["name"] == "Commute (camera 2)"
    client.get(f"/videos/{second}/clip").raise_for_status()
    client.delete(f"/videos/{first}")
    assert client.get(f"/videos/{second}").status_code == 404
    assert not [path for path in (folder / "data").rglob("*") if first in str(path)]


def test_a_recording_time_says_where_it_came_from(client, folder):
    video = upload(client, colour_video(folder / "gate_20260614_213000.mp4", ["green"], shot_s=1)).json()
    assert datetime.fromisoformat(video["recorded_at"]) == datetime(2026, 6, 14, 21, 30).astimezone()
    changes = [{"name": "Gate"}, {"recorded_at": "2026-06-14T20:00:00Z"}, {"recorded_at": None}]
    sources = [
        client.patch(f"/videos/{video['id']}", json=one).json()["recorded_at_source"] for one in changes
    ]
    assert sources == ["name", "user", None]


def test_a_subtitle_track_is_joined_by_the_speech_that_it_lacks(client, folder, monkeypatch):
    monkeypatch.setattr("services.ingest.steps.Ingest._track", lambda *_: Subtitles([Cue(0, 1, "Written.")]))
    write_audio(folder / "talk.m4a", tone(4))
    video_id = upload(client, folder / "talk.m4a").json()["id"]
    said = [segment["text"] for segment in client.get(f"/videos/{video_id}/transcript").json()["segments"]]
    assert said == ["Written.", "Heard beside 1 cue."]


def test_a_drone_s_readings_never_replace_the_speech(client, folder):
    readings = srt(*((at, at + 1, f"ISO {100 + at} SS 1/{50 + at} EV 0") for at in range(4)))
    write_audio(folder / "flight.m4a", tone(5))
    video = upload(client, folder / "flight.m4a", subtitles=readings).json()
    assert "readings" in video["warnings"][0]
    assert refused(client.put(f"/videos/{video['id']}/subtitles", content=readings), 422, "readings")
    assert "Heard" in client.get(f"/videos/{video['id']}/transcript").text


def test_a_clip_carries_every_sound_track(client, folder):
    sound, silence = tone(1), np.zeros_like(tone(1))
    write_audio(folder / "early.m4a", np.concatenate([sound, silence, silence], axis=-1))
    write_audio(folder / "late.m4a", np.concatenate([silence, silence, sound], axis=-1))
    path = join(folder / "microphones.mkv", (folder / "early.m4a", {}), (folder / "late.m4a", {}))
    video = upload(client, path).json()
    (clip := folder / "clip.mp4").write_bytes(client.get(f"/videos/{video['id']}/clip").content)
    (mixed,) = read_audio(clip, probe(clip), 0, 3)
    assert (video["audio_tracks"], [second.std() > 0.05 for second in np.split(mixed, 3)]) == (2, [1, 0, 1])


@pytest.mark.parametrize("strategy", ["auto", "uniform"])
def test_a_camera_that_does_not_match_adds_no_answer(client, drive, strategy):
    body = {"video_id": drive["id"], "strategy": strategy}
    reply = ask(client, "What is on the blue wall?", **body)
    assert {citation["video_id"] for citation in reply["citations"]} == set(drive["cameras"][1:])
    body |= {"start_s": 0.01, "end_s": 0.3}
    assert ask(client, "What colour is the blue wall?", options=["red", "blue"], **body)["choice"] == "B"


def test_a_further_camera_is_read_with_the_file_s_speech(client, drive):
    assert "77" in client.post("/tools/read", json={"video_id": drive["cameras"][1]}).text


def test_nothing_is_seen_by_a_camera_that_has_stopped(client, folder):
    brief = colour_video(folder / "brief.mp4", ["green"], shot_s=3, seed=8)
    rear = colour_video(folder / "rear.mp4", ["blue"], shot_s=9, seed=9)
    video_id = upload(client, join(folder / "uneven.mp4", (brief, {}), (rear, {}))).json()["id"]
    assert ask(client, "how long is the green wall shown", video_id=video_id)["answer"].startswith(
        "About 3 s"
    )
    assert ask(client, "is there a green wall", video_id=video_id, start_s=5)["verdict"] != "yes"
