"""Each tool through its route."""

import base64
from typing import get_args

import pytest

from agents.tools.arguments import Move
from motion.descriptor import TAGS
from tests import clips
from tests.fakes import colour_of
from tests.gateway import upload
from tests.replies import windows


@pytest.fixture
def tool(served, endpoint):
    def tool(name, status=200, params=None, **arguments):
        response = served[0].post(f"/tools/{name}", params=params, json={"video_id": served[2]} | arguments)
        assert response.status_code == status, response.text
        return response.json()

    return tool


def test_the_overview_gives_the_length_the_time_of_day_and_the_chapters(tool):
    reply = tool("overview")
    assert all(
        fact in reply["summary"] for fact in ("lasts 20 s", "21:29:48", "Speech: yes", "Screen text: none")
    )
    assert {item["source"] for item in reply["evidence"]} == {"summary"}


def test_search_gives_text_and_pictures(tool):
    found = tool("search", query="the harbour permit by the green wall", limit=2)["evidence"]
    assert [(item["source"], item["start_s"]) for item in found] == [("speech", 13), ("picture", 4)]


def test_a_look_takes_a_time_of_day_and_gives_frames(tool, endpoint):
    (seen, *_) = tool("look", params={"frames": True}, from_time="21:30:00", to_time="21:30:04", frames=3)[
        "evidence"
    ]
    assert (seen["start_s"], seen["end_s"], seen["clock_time"]) == (12, 16, "2026-05-04T21:30:00+02:00")
    assert [colour_of(base64.b64decode(frame["jpeg"])) for frame in seen["frames"]] == ["blue"] * 3
    assert not endpoint.requests


def test_a_look_in_words_builds_a_page_that_the_next_reuses(tool, endpoint):
    first = tool("look", start_s=4.5, end_s=7.5, question="Where is the hat?")["evidence"]
    assert [(item["source"], "green" in item["text"]) for item in first] == [
        ("picture", True),
        ("page", True),
    ]
    endpoint.requests.clear()
    assert tool("look", start_s=5, end_s=6)["evidence"][1] == first[1]
    assert len(endpoint.requests) == 1


def test_reading_a_long_range_says_where_to_go_on(tool, monkeypatch):
    assert windows(tool("read"), "evidence") == [(1, 2), (7, 8), (13, 15)]
    monkeypatch.setattr("agents.tools.read.MOST_CHARS", 200)
    part = tool("read")
    assert ("start_s=13" in part["summary"], part["covered"], len(part["evidence"])) == (True, 0.65, 2)


def test_find_all_counts_and_adds_up(tool):
    reply = tool("find_all", what="a red wall")
    assert windows(reply, "evidence") == [(0, 4), (8, 12), (16, 20)]
    assert "Appearances: 3, 12 s in all" in reply["summary"]


def test_each_spoken_mention_counts_however_near_the_next(tool):
    assert "Appearances: 3," in tool("find_all", what="mind the gap", source="speech")["summary"]


def test_motion_is_described_and_searched(served, tool, tmp_path):
    video_id = upload(served[0], clips.make_clip(tmp_path / "pan.mp4", 6, pan=-0.05)).json()["id"]
    assert "pans left" in tool("motion", video_id=video_id)["evidence"][0]["text"]
    assert windows(tool("motion", video_id=video_id, moves="pan_left"), "evidence") == [(0, 6)]
    assert not tool("motion", video_id=video_id, moves="zoom_in")["evidence"]
    assert tool("motion", video_id=video_id, like_s=0.2)["evidence"]
    assert "not known" in tool("read", 422, video_id=video_id, from_time="09:00")["detail"]
    assert "video_id" in tool("look", 422, video_id=None)["detail"]


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("look", {"start_s": 30}, "0 to 20 s"),
        ("look", {"start_s": 9, "end_s": 3}, "Nothing lies"),
        ("look", {"box": [0.5, 0, 0.5, 1]}, "empty"),
        ("read", {"from_time": "23:00"}, "Nothing lies"),
        ("read", {"from_time": "21:30", "start_s": 2}, "not both"),
        ("motion", {"like_s": 99}, "past the video"),
        ("search", {"query": " "}, "empty"),
    ],
)
def test_arguments_that_cannot_be_served_are_explained(tool, name, arguments, cause):
    assert cause in tool(name, 422, **arguments)["detail"]


def test_the_motion_tool_offers_every_tag():
    assert set(get_args(Move)) == set(TAGS)
