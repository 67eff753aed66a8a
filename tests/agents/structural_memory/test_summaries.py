import asyncio

import pytest

from agents.concurrency import once
from tests.fakes import ScriptedEndpoint, fake_models, parts_of
from tests.gateway import colour_video, ended, gateway, settings_for, srt, upload

TALK = [
    (1, 4, "Today we build a weather app with Flutter."),
    (4, 7, "The weather app needs a widget"),
    (7, 11, "for each of the 7 days."),
]


def summarised(tmp_path, endpoint, colours, shot_s, cues=()):
    with gateway(settings_for(tmp_path / "data"), fake_models(endpoint)) as client:
        path = colour_video(tmp_path / "a.mp4", colours, shot_s=shot_s)
        video = upload(client, path, **({"subtitles": srt(*cues)} if cues else {})).json()
        asked = len(endpoint.requests)
        client.post(f"/videos/{video['id']}/retry").raise_for_status()
        assert ended(client, video["id"])["status"] == "ready" and len(endpoint.requests) == asked
        return client.get(f"/videos/{video['id']}/memory").json()


@pytest.mark.parametrize(
    ("colours", "chapters"),
    [
        (["red"] * 4, [(0, "red")]),
        (["red", "blue", "blue", "blue", "red"], [(0, "red"), (15, "blue"), (60, "red")]),
    ],
    ids=["one view", "a view that returns"],
)
def test_chapters_follow_the_scenes_and_a_view_is_described_in_only_one(tmp_path, colours, chapters):
    endpoint = ScriptedEndpoint()
    memory = summarised(tmp_path, endpoint, colours, 15)
    assert [(round(chapter["start_s"]), chapter["text"]) for chapter in memory["chapters"]] == [
        (start_s, f"A {name} scene.") for start_s, name in chapters
    ]
    assert memory["summary"].startswith("A red scene.") and memory["title"].endswith(" scene")
    assert sorted(parts_of(body)[1][0] for body in endpoint.requests) == sorted([*set(colours)] * 2)


def test_speech_is_quoted_for_a_small_model_which_is_asked_nothing(tmp_path):
    endpoint = ScriptedEndpoint()
    memory = summarised(tmp_path, endpoint, ["green"], 12, TALK)
    assert memory["summary"] == (
        "\u201cToday we build a weather app with Flutter.\u201d "
        "\u201cThe weather app needs a widget for each of the 7 days.\u201d"
    )
    assert memory["title"].startswith("Weather app") and not endpoint.requests


@pytest.mark.parametrize(
    ("written", "titled", "text", "title"),
    [
        (
            "This part of the recording shows a Flutter app being built. It is written in Python.",
            "Building a Flutter app",
            "A Flutter app being built.",
            "Building a Flutter app",
        ),
        ("The app covers 7 days.", "JavaScript basics", "The app covers 7 days.", "Weather app"),
        ("Python is used for 9 days.", "", "\u201cToday we build", "Weather app"),
    ],
    ids=["an invented sentence", "an invented title", "nothing stands"],
)
def test_a_large_model_writes_and_is_held_to_the_evidence(tmp_path, written, titled, text, title):
    endpoint = ScriptedEndpoint("scripted-32B")
    endpoint.script = lambda body: titled if "Give a title" in parts_of(body)[0] else written
    memory = summarised(tmp_path, endpoint, ["green"], 12, TALK)
    assert memory["summary"].startswith(text) and "Python" not in memory["summary"]
    assert memory["title"].startswith(title)
    prompt, colours = parts_of(endpoint.requests[0])
    assert "a widget for each of the 7 days" in prompt and set(colours) == {"green"}


def test_a_large_model_sums_up_the_chapters(tmp_path):
    def script(body):
        text = parts_of(body)[0]
        return (
            "Walls"
            if "Give a title" in text
            else "Two walls. Oslo is near."
            if "whole video" in text
            else None
        )

    endpoint = ScriptedEndpoint("scripted-32B")
    endpoint.script = script
    memory = summarised(tmp_path, endpoint, ["red", "blue"], 15)
    assert [chapter["text"] for chapter in memory["chapters"]] == ["A red scene.", "A blue scene."]
    assert (memory["title"], memory["summary"]) == ("Walls", "Two walls.")


def test_shared_work_survives_the_caller_that_began_it():
    begun = []

    @once
    async def double(number):
        begun.append(number)
        await asyncio.sleep(0.01)
        return 2 * number

    async def race():
        first, *others = (asyncio.ensure_future(double(4)) for _ in range(3))
        await asyncio.sleep(0)
        first.cancel()
        return await asyncio.gather(*others)

    assert asyncio.run(race()) == [8, 8] and begun == [4, 4]
