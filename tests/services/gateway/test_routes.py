"""Every route, with good and bad input, on one gateway."""

import io
import json
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import av
import httpx2
import pytest
from starlette.requests import HTTPConnection

from services.gateway.guard import Access
from tests.clips import tone, write_audio
from tests.fakes import colour_of
from tests.gateway import colour_video, ended, eventually, leaving, refused, srt, upload

MORNING = "2026-05-01T08:00:00+02:00"


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return colour_video(tmp_path_factory.mktemp("clips") / "colours.mp4", ["red", "green", "blue"])


@pytest.fixture(scope="module")
def video(client, clip):
    said = srt((1, 3, "The gate code is XK-42."))
    return upload(client, clip, subtitles=said, collection="door", recorded_at=MORNING).json()


@pytest.fixture(scope="module")
def other(client, tmp_path_factory):
    clip = colour_video(tmp_path_factory.mktemp("clips") / "other.mp4", ["blue", "yellow"])
    return upload(client, clip, collection="yard", recorded_at="2026-06-01T08:00:00Z").json()


@pytest.fixture
def stranger(client):
    with httpx2.Client(base_url=client.base_url, trust_env=False) as stranger:
        yield stranger


def question(video, **fields):
    return {"video_id": video["id"], "question": "When is it blue?", "strategy": "uniform"} | fields


def events(response):
    return [(event.event, json.loads(event.data)) for event in httpx2.EventSource(response)]


def test_an_upload_becomes_a_ready_video(client, video, clip):
    expected = {"status": "ready", "progress": 1, "searchable": True, "duration_s": 12, "error": None}
    expected |= {"name": "colours.mp4", "width": 160, "height": 96, "warnings": [], "recorded_at": MORNING}
    assert {name: video[name] for name in expected} == expected
    assert client.get(f"/videos/{video['id']}").json() == video
    assert client.get(f"/videos/{video['id']}/source").content == clip.read_bytes()


def test_the_same_bytes_give_the_same_video_even_at_once(client, settings, tmp_path):
    clip = colour_video(tmp_path / "twin.mp4", ["green"], seed=1)
    before = set(settings.data_dir.glob("videos/*"))
    with ThreadPoolExecutor(4) as threads:
        replies = [*threads.map(lambda _: upload(client, clip).json(), range(4)), upload(client, clip).json()]
    (video_id,) = {reply["id"] for reply in replies}
    assert [path.name for path in set(settings.data_dir.glob("videos/*")) - before] == [video_id]
    assert client.delete(f"/videos/{video_id}").status_code == 204
    assert set(settings.data_dir.glob("videos/*")) == before
    assert client.get(f"/videos/{video_id}").status_code == 404


def test_bad_uploads_are_refused_and_leave_nothing(client, settings, clip, video, tmp_path):
    before, new = client.get("/videos").json(), colour_video(tmp_path / "new.mp4", ["red"], seed=2)
    script = f"ffconcat version 1.0\nfile '{clip}'\n".encode()
    for content in (b"", b"These are my notes, not a video.\n" * 50, script):
        assert client.post("/videos", files={"file": ("a.mp4", content)}).status_code == 422
    assert refused(client.post("/videos", json={"file": str(clip)}), 422, "multipart")
    assert refused(client.post("/videos", files={"file": (None, str(clip))}), 422, "bytes of one file")
    assert refused(client.post("/videos", files={"video": ("a.mp4", b"x")}), 422, "named `file`")
    assert refused(upload(client, new, subtitles=b"no times here"), 422, "timed text")
    assert refused(upload(client, new, subtitles=srt((90, 95, "Late."))), 422, "after the video ends")
    assert refused(upload(client, new, recorded_at="yesterday"), 422, "recorded_at")
    assert refused(upload(client, new, colection="door"), 422, "colection")
    whole = client.build_request("POST", "/videos", files={"file": ("a.mp4", new.read_bytes())})
    kind = {"content-type": whole.headers["content-type"]}
    assert refused(client.post("/videos", content=whole.read()[:-100], headers=kind), 422, "cut short")
    assert client.get("/videos").json() == before
    assert not list(settings.data_dir.glob("scratch/*.part"))


@pytest.mark.parametrize(
    ("setting", "value", "status"),
    [("max_upload_gb", 1e-6, 413), ("reserve_gb", 1e9, 507), ("max_queued_videos", 0, 503)],
)
def test_limits_on_uploads(client, settings, clip, monkeypatch, setting, value, status):
    monkeypatch.setattr(settings, setting, value)
    assert refused(upload(client, clip), status, f"GOPZOOM_{setting.upper()}")


def test_a_silent_sender_is_dropped(client, settings, monkeypatch):
    def falls_silent():
        yield b"--x\r\n"
        eventually(lambda: list(settings.data_dir.glob("scratch/*.part")))
        eventually(lambda: not list(settings.data_dir.glob("scratch/*.part")))

    monkeypatch.setattr("services.gateway.upload.SILENCE_S", 1)
    kind = {"content-type": "multipart/form-data; boundary=x"}
    assert refused(client.post("/videos", content=falls_silent(), headers=kind), 408, "sent nothing")


def test_a_name_is_text_and_never_a_path(client, tmp_path):
    content = colour_video(tmp_path / "a.mp4", ["red"], seed=3).read_bytes()
    video = client.post("/videos?wait=true", files={"file": ("../Überfall 東京.mp4", content)}).json()
    assert video["name"] == "Überfall 東京.mp4"
    path = f"/videos/{video['id']}"
    changed = client.patch(path, json={"name": 'a"\r\nb: c', "recorded_at": MORNING}).json()
    assert (changed["name"], changed["recorded_at"]) == ('a"\r\nb: c', MORNING)
    assert client.get(f"{path}/source").headers["content-disposition"].endswith("a%22%0D%0Ab%3A%20c")
    assert client.patch(path, json={"recorded_at": None}).json()["recorded_at"] is None
    for change in ({"name": " "}, {"name": None}, {"status": "ready"}, {"collection": "a\0"}):
        assert client.patch(path, json=change).status_code == 422
    client.delete(path)


def test_new_subtitles_replace_the_transcript(client, tmp_path):
    clip = colour_video(tmp_path / "talk.mp4", ["red", "green"], seed=4)
    video = upload(client, clip, subtitles=srt((1, 2, "Old walrus."))).json()
    path, newer = f"/videos/{video['id']}", srt((5, 30, "New penguin."))
    assert upload(client, clip, subtitles=newer).json()["id"] == video["id"]
    assert client.get(f"{path}/transcript").json() == {
        "segments": [{"start_s": 5, "end_s": 8, "text": "New penguin.", "speaker": None}]
    }
    assert "walrus" not in client.post("/search", json={"query": "Old walrus"}).text
    assert client.post("/search", json={"query": "penguin"}).json()["hits"][0]["start_s"] == 5
    assert client.put(f"{path}/subtitles", content=newer).json()["status"] == "ready"
    legacy = srt((1, 2, "Привет")).decode().encode("cp1251")
    assert client.put(f"{path}/subtitles?encoding=cp1251", content=legacy).status_code == 200
    ended(client, video["id"])
    assert "Привет" in client.get(f"{path}/transcript?format=srt").text
    assert client.get(f"{path}/transcript?format=vtt").text.startswith("WEBVTT")
    assert refused(client.put(f"{path}/subtitles", content=b""), 422, "timed text")
    client.delete(path)


def test_sound_alone_is_searched_but_has_no_frames(client, tmp_path):
    sound = write_audio(tmp_path / "call.m4a", tone(5))
    video = upload(client, sound, subtitles=srt((1, 3, "The heron has landed."))).json()
    path = f"/videos/{video['id']}"
    assert (video["status"], video["width"], video["has_audio"]) == ("ready", 0, True)
    assert client.post("/search", json={"query": "heron"}).json()["hits"][0]["video_id"] == video["id"]
    assert client.get(f"{path}/memory").json()["summary"]
    assert client.get(f"{path}/clip?end_s=2").status_code == 200
    for route in ("frame", "thumbnail", "motion"):
        assert refused(client.get(f"{path}/{route}"), 422, "no picture")
    assert refused(client.post("/ask", json=question(video)), 422, "no picture")
    client.delete(path)


def test_only_a_damaged_video_gives_incomplete_answers(client, video, tmp_path):
    whole = colour_video(tmp_path / "whole.mkv", ["red", "green", "blue", "yellow"], seed=5)
    (cut := tmp_path / "cut.mkv").write_bytes(whole.read_bytes()[: whole.stat().st_size * 2 // 3])
    damaged = upload(client, cut).json()
    assert "ends early" in damaged["warnings"][0]
    assert not client.post("/ask", json=question(damaged)).json()["complete"]
    assert client.post("/ask", json=question(damaged, end_s=3)).json()["complete"]
    assert client.post("/ask", json=question(video)).json()["complete"]
    client.delete(f"/videos/{damaged['id']}")


def test_listing(client, video, other):
    def listed(**params):
        return [found["id"] for found in client.get("/videos", params=params).json()["videos"]]

    assert set(everything := listed()) >= {video["id"], other["id"]}
    assert listed(limit=1, offset=1) == everything[1:2]
    assert listed(collection="door") == listed(sha256=video["sha256"]) == [video["id"]]
    assert refused(client.get("/videos?limit=0"), 422, "limit")


def test_an_upload_adds_collections_and_a_change_sets_them(client, tmp_path):
    clip = colour_video(tmp_path / "shared.mp4", ["red"], seed=12)
    path = f"/videos/{(video_id := upload(client, clip, collection='work').json()['id'])}"
    again = upload(client, clip, collection=["home", "a/b"]).json()
    assert (again["collections"], again["collection"]) == (["work", "home", "a/b"], "a/b")
    assert upload(client, clip).json() == again
    for name in again["collections"]:
        assert client.get("/videos", params={"collection": name}).json()["videos"] == [again]
        reply = client.post("/ask", json={"question": "What is red?", "collection": name}).json()
        assert reply["citations"][0]["video_id"] == video_id
    changes = [
        ({"add_collections": ["work"]}, ["home", "a/b", "work"]),
        ({"name": "renamed"}, ["home", "a/b", "work"]),
        ({"collections": ["b", "a", "b"]}, ["b", "a"]),
        ({"collection": "only"}, ["only"]),
        ({"collection": None}, []),
    ]
    for change, expected in changes:
        assert client.patch(path, json=change).json()["collections"] == expected
    assert refused(client.patch(path, json={"collection": "a", "collections": ["b"]}), 422, "not both")
    client.delete(path)


def test_an_unknown_collection_is_an_error_but_lists_as_empty(client, video):
    responses = [
        client.post("/ask", json={"question": "What is blue?", "collection": "attic"}),
        client.post("/search", json={"query": "blue", "collection": "attic"}),
        client.post("/tools/overview?collection=attic", json={}),
    ]
    assert all(refused(response, 404, "'attic'") for response in responses)
    assert client.get("/videos?collection=attic").json() == {"videos": []}


def test_an_unknown_id_is_404_everywhere(client):
    routes = ["", "/motion", "/memory", "/transcript", "/frame", "/thumbnail", "/clip", "/source"]
    responses = [client.get(f"/videos/nothing{route}") for route in routes]
    responses += [client.delete("/videos/nothing"), client.post("/videos/nothing/retry")]
    responses += [client.patch("/videos/nothing", json={}), client.put("/videos/nothing/subtitles")]
    responses.append(client.post("/ask", json={"video_id": "nothing", "question": "Why?"}))
    responses.append(client.post("/search", json={"video_ids": ["nothing"], "query": "red"}))
    assert all(refused(response, 404, "'nothing'") for response in responses)


def test_a_video_whose_file_goes_while_it_is_read_is_404(client, settings, tmp_path):
    video = upload(client, colour_video(tmp_path / "going.mp4", ["red"], seed=11)).json()
    (settings.data_dir / "videos" / video["id"] / "source").unlink()
    assert refused(client.post("/ask", json=question(video, strategy="uniform")), 404, "deleted meanwhile")
    assert refused(client.get(f"/videos/{video['id']}/frame"), 404, "deleted meanwhile")
    client.delete(f"/videos/{video['id']}")


def test_motion_and_memory(client, video):
    blocks = client.get(f"/videos/{video['id']}/motion?start_s=4.5&end_s=5").json()["blocks"]
    assert blocks and all(block["start_s"] < 5 and block["end_s"] > 4.5 for block in blocks)
    memory = client.get(f"/videos/{video['id']}/memory").json()
    assert memory["summary"] and memory["chapters"][0]["title"]
    assert [fine["start_s"] for fine in memory["tree"]["children"][0]["children"]] == [0, 4, 8]


def test_pictures_and_clips_take_range_requests(client, video):
    path = f"/videos/{video['id']}"
    for route in ("frame?time_s=5", "frame?time_s=5&arrows=true", "thumbnail?time_s=5"):
        assert colour_of(client.get(f"{path}/{route}").content) == "green"
    with av.open(io.BytesIO(client.get(f"{path}/clip?start_s=3&end_s=5").content)) as clip:
        assert clip.duration / av.time_base == pytest.approx(2, abs=0.2)
    for route in ("frame", "thumbnail", "clip?start_s=3&end_s=5", "source"):
        part = client.get(f"{path}/{route}", headers={"Range": "bytes=10-19"})
        assert (part.status_code, part.content) == (206, client.get(f"{path}/{route}").content[10:20])
    assert refused(client.get(f"{path}/source", headers={"Range": "bytes=99999999-"}), 416, "past the end")


@pytest.mark.parametrize(
    "asked",
    ["bytes=5-", "bytes=-7", "bytes=3-999999", "bytes=999999-", "bytes=-0", "bytes=9-2", "rows=1-2", "x"],
)
def test_a_frame_takes_ranges_as_a_file_does_and_leaves_no_file(client, settings, video, asked):
    def reply(route):
        whole = client.get(path := f"/videos/{video['id']}/{route}").content
        part = client.get(path, headers={"Range": asked})
        stated = part.headers.get("content-range", "")
        if part.status_code != 206:
            return part.status_code, stated.replace(str(len(whole)), "size"), part.json()
        first, last, size = map(int, re.findall(r"\d+", stated))
        assert (part.content, size) == (whole[first : last + 1], len(whole))
        return first - size if asked.startswith("bytes=-") else first, size - last

    assert reply("frame") == reply("thumbnail")
    assert not list(settings.data_dir.glob("scratch/*.part"))


@pytest.mark.parametrize(
    "route", ["frame?time_s=12", "frame?time_s=nan", "clip?start_s=-1", "motion?start_s=5&end_s=5"]
)
def test_a_time_outside_the_video_is_refused(client, video, route):
    assert refused(client.get(f"/videos/{video['id']}/{route}"), 422, "_s")


def test_search_cites_the_moment_with_its_name_and_clock_time(client, video):
    hit = client.post("/search", json={"query": "green", "video_id": video["id"]}).json()["hits"][0]
    assert (hit["start_s"], hit["end_s"], hit["video_name"]) == (4, 8, "colours.mp4")
    assert datetime.fromisoformat(hit["clock_time"]) == datetime.fromisoformat("2026-05-01T06:00:04Z")
    assert "XK-42" in client.post("/search", json={"query": "xk42"}).json()["hits"][0]["text"]
    like = {"moves_like": {"video_id": video["id"], "time_s": 1}, "limit": 2}
    assert [hit["source"] for hit in client.post("/search", json=like).json()["hits"]] == ["motion"] * 2


def test_filters(client, video, other):
    def found(**scope):
        hits = client.post("/search", json={"query": "blue", **scope}).json()["hits"]
        return {hit["video_id"] for hit in hits}

    ours, theirs = {video["id"]}, {other["id"]}
    assert found() == found(video_ids=[*ours, *theirs]) == ours | theirs
    assert found(collection="door") == found(recorded_before="2026-05-02T00:00:00Z") == ours
    assert found(video_ids=[*theirs]) == found(recorded_after="2026-05-01T06:00:13Z") == theirs
    assert found(recorded_after="2026-05-01T06:00:11Z") == ours | theirs
    reply = client.post("/ask", json={"question": "What is blue?", "collection": "yard"}).json()
    assert {citation["video_id"] for citation in reply["citations"]} == theirs
    assert refused(client.post("/ask", json=question(video, collection="yard")), 422, "filters")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"question": " \n"}, "question: it is empty"),
        ({"question": "why " * 1001}, "4000"),
        ({"question": "\ud800"}, "question"),
        ({"options": ["one"]}, "two options"),
        ({"strategy": "best"}, "strategy"),
        ({"start_s": 50}, "ends at 12"),
        ({"budget": {"frames": 0}}, "budget.frames"),
        ({"videoid": "x"}, "videoid"),
        ({"video_id": None}, "needs a video_id"),
        ({"video_id": None, "strategy": "auto", "end_s": 3}, "needs a video_id"),
    ],
)
def test_bad_questions(client, video, fields, cause):
    body = json.dumps(question(video, **fields))
    assert refused(
        client.post("/ask", content=body, headers={"content-type": "application/json"}), 422, cause
    )


def test_bad_bodies(client):
    assert refused(client.post("/search", json={}), 422, "query")
    assert refused(client.post("/search", json={"query": "a" * 3_000_000}), 413, "too large")
    assert client.post("/ask", content=b"{", headers={"content-type": "application/json"}).status_code == 422


def test_a_stream_ends_with_the_whole_reply(client, video):
    with client.stream("POST", "/ask", json=question(video, strategy="gopagen", stream=True)) as response:
        heard = events(response)
    assert (heard[0][0], heard[-1][0]) == ("step", "answer")
    assert "".join(data["text"] for name, data in heard if name == "token") == heard[-1][1]["answer"]


def test_a_dead_endpoint_is_named(client, video, endpoint, monkeypatch):
    monkeypatch.setattr(endpoint, "script", lambda _: httpx2.Response(500, headers={"retry-after-ms": "1"}))
    assert refused(client.post("/ask", json=question(video)), 502, "127.0.0.1:9")
    with client.stream("POST", "/ask", json=question(video, stream=True)) as response:
        name, data = events(response)[-1]
    assert (name, data["status"]) == ("error", 502)


@pytest.mark.parametrize("stream", [False, True])
def test_a_client_that_leaves_frees_its_place(client, video, settings, endpoint, monkeypatch, stream):
    monkeypatch.setattr(endpoint, "latency_s", 3600)
    monkeypatch.setattr(settings, "max_questions", 1)
    endpoint.requests.clear()
    with leaving(client, "POST", "/ask", question(video, stream=stream)):
        eventually(lambda: endpoint.requests)
        busy = client.post("/ask", json=question(video))
        assert refused(busy, 503, "GOPZOOM_MAX_QUESTIONS") and busy.headers["retry-after"]
    eventually(lambda: "gopzoom_questions_running 0.0" in client.get("/metrics").text, 20)
    endpoint.latency_s = 0
    assert client.post("/ask", json=question(video)).status_code == 200


def test_the_key_covers_every_route_but_health(client, stranger, video):
    paths = client.get("/openapi.json").json()["paths"]
    open_routes = [
        path
        for path, methods in paths.items()
        for method in methods
        for headers in ({}, {"authorization": "Bearer wrong"})
        if stranger.request(method, path.format(video_id=video["id"]), headers=headers).status_code != 401
    ]
    assert len(paths) > 15 and set(open_routes) == {"/health"}


def test_the_cookie_opens_media_only(client, stranger, video):
    cookie = client.post("/session").headers["set-cookie"]
    client.cookies.clear()
    assert "HttpOnly" in cookie and client.headers["authorization"].split()[1] not in cookie
    stranger.headers["cookie"] = cookie.partition(";")[0]
    path = f"/videos/{video['id']}"
    assert [stranger.get(f"{path}/{route}").status_code for route in ("frame", "source")] == [200, 200]
    assert (stranger.get("/videos").status_code, stranger.delete(path).status_code) == (401, 401)
    assert stranger.get(f"{path}/frame", headers={"cookie": "gopzoom_media=0"}).status_code == 401


def test_the_cookie_alone_can_end_its_session(client, stranger, video):
    stranger.post("/session", headers={"authorization": client.headers["authorization"]})
    frame = stranger.get(path := f"/videos/{video['id']}/frame")
    assert frame.status_code == 200 and "Cookie" in frame.headers["vary"]
    assert stranger.delete("/session").status_code == 204
    assert stranger.get(path).status_code == 401


@pytest.mark.parametrize(("key", "status"), [(None, 403), ("sesame", None)])
def test_a_proxy_that_hides_its_name_needs_a_key_too(key, status):
    headers = [
        (b"host", b"127.0.0.1"),
        (b"x-forwarded-for", b"127.0.0.2"),
        (b"authorization", b"Bearer sesame"),
    ]
    request = HTTPConnection({"type": "http", "method": "GET", "path": "/videos", "headers": headers})
    refusal = Access(key).refusal(request)
    assert (refusal and refusal[0]) == status


def test_foreign_hosts_and_origins_are_refused(client):
    own = str(client.base_url).rstrip("/")
    for headers in ({"host": "localhost:1"}, {"host": "[::1]:1"}, {"origin": own}):
        assert client.get("/videos", headers=headers).status_code == 200
    for host in ("videos.example", "127.0.0.1.example", "["):
        assert refused(client.get("/videos", headers={"host": host}), 403, "GOPZOOM_ALLOWED_HOSTS")
    for origin in ("https://videos.example", "null", "http://127.0.0.1:1"):
        assert refused(client.get("/videos", headers={"origin": origin}), 403, "origin")


def test_metrics_name_routes_and_not_videos(client, video):
    assert client.get(f"/videos/{video['id']}").headers["x-request-id"]
    text = client.get("/metrics").text
    assert 'route="/videos/{video_id}"' in text and video["id"] not in text
    assert 'gopzoom_videos{status="ready"}' in text and 'stage="pictures"' in text
    assert client.get("/models").json() == {"models": []}
