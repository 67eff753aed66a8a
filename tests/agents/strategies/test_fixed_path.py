"""`auto` with small models, through HTTP. Each test runs on the scope as short, and as long."""

import math
from dataclasses import replace

import numpy as np
import pytest

from agents.footage import Footage
from agents.strategies.auto.fixed.reading import CLOSE
from tests import clips
from tests.fakes import COLOURS, parts_of
from tests.gateway import colour_video, upload
from tests.replies import windows


@pytest.fixture(autouse=True, params=[60.0, 3.0], ids=["looked at", "searched"])
def short_s(request, monkeypatch):
    monkeypatch.setattr("agents.tools.sampling.SHORT_S", request.param)


def test_a_detail_is_answered_from_its_shot(ask):
    reply = ask("What colour is the green wall?", options=["blue", "green"])
    assert (reply["choice"], reply["found"], reply["complete"]) == ("B", True, True)
    assert windows(reply)[0] == (4, 8)


def test_what_is_not_shown_is_not_found(ask):
    reply = ask("What is on the yellow wall?")
    assert (reply["found"], reply["citations"]) == (False, [])


def test_the_choice_for_what_is_not_there_is_no(ask):
    assert ask("Is there a yellow wall?", options=["Yes", "No"])["choice"] == "B"


def test_what_is_said_is_quoted(ask):
    assert "XK-42" in ask("What does the narrator say?")["answer"]
    assert not ask("What is said?", start_s=16)["found"]


def test_a_choice_is_given_even_when_nothing_is_found(ask):
    reply = ask("What is on the yellow wall?", options=["a map", "a clock"])
    assert not reply["found"]
    assert reply["choice"] in ("A", "B")


def test_a_count_with_moments_left_unchecked_is_not_complete(ask, monkeypatch):
    monkeypatch.setattr("agents.tools.appearances.MOST_CHECKS", 1)
    reply = ask("How many times is a red wall shown?")
    assert not reply["complete"]
    assert reply["answer"].startswith("At least 1")


def test_a_count_cut_short_says_at_least(ask):
    reply = ask("How many times is a red wall shown?", budget={"model_calls": 3})
    assert not reply["complete"]
    assert "At least" in reply["answer"]


def test_running_out_of_time_gives_a_reply_that_says_so(ask, endpoint):
    endpoint.latency_s = 5
    try:
        reply = ask("What colour is the green wall?", options=["blue", "green"], budget={"seconds": 0.2})
    finally:
        endpoint.latency_s = 0
    assert not reply["complete"]
    assert reply["choice"]
    assert "budget" in reply["answer"]


def test_when_cites_the_shot(ask):
    assert windows(ask("When is the blue wall visible?")) == [(12, 16)]


def test_each_appearance_is_counted_and_cited(ask, endpoint):
    endpoint.script = lambda body: "3 times." if "3 times" in parts_of(body)[0] else None
    reply = ask("How many times is a red wall shown?")
    assert windows(reply) == [(0, 4), (8, 12), (16, 20)]
    assert "3 times" in reply["answer"]


@pytest.mark.parametrize(
    ("question", "window"),
    [
        ("What happens at 0:14?", (13, 15)),
        ("What happens at the start?", (0, 4)),
        ("How does the video end?", (16, 20)),
        ("What happens in the last 3 seconds?", (17, 20)),
    ],
)
def test_a_named_time_is_looked_at(ask, question, window):
    assert windows(ask(question)) == [window]


def test_a_time_past_the_end_is_not_found(ask):
    reply = ask("What happens at 5:00?")
    assert (reply["found"], reply["usage"]["model_calls"]) == (False, 0)


@pytest.mark.parametrize(
    ("question", "first"),
    [("Which of these happens first?", (4, 8)), ("Which of these happens last?", (12, 16))],
)
def test_options_are_put_in_order(ask, question, first):
    assert windows(ask(question, options=["a blue wall", "a green wall"]))[0] == first


def test_what_follows_a_scene_is_looked_at(ask):
    assert windows(ask("What is shown right after the blue wall?")) == [(16, 20), (12, 16)]


def test_a_follow_up_is_made_to_stand_alone(ask, endpoint):
    whole = "What happens after the blue wall?"
    endpoint.script = lambda body: whole if "New question:" in parts_of(body)[0] else None
    history = [{"question": "When is the blue wall visible?", "answer": "From 0:12."}]
    assert windows(ask("And what happens after that?", history=history))[0] == (16, 20)


def test_a_range_hides_what_lies_outside_it(ask):
    assert not ask("When is the blue wall visible?", start_s=0, end_s=11)["found"]
    assert windows(ask("When is the red wall visible?", start_s=9, end_s=11)) == [(9, 11)]


def test_a_spoken_answer_quotes_its_cue(ask, endpoint):
    def read(body):
        text = parts_of(body)[0]
        return ("Yes" if "Yes or No" in text else "It is XK-42.") if "XK-42" in text else None

    endpoint.script = read
    reply = ask("What is the permit number for the harbour?")
    assert (reply["answer"], windows(reply)) == ("It is XK-42.", [(13, 15)])
    assert "XK-42" in reply["citations"][0]["text"]


def test_motion_is_measured_not_guessed(served, ask, tmp_path):
    video = upload(served[0], clips.make_clip(tmp_path / "pan.mp4", 3, pan=-0.1)).json()
    reply = ask("How does the camera move?", video_id=video["id"])
    assert "pans left" in reply["citations"][0]["text"]
    assert reply["usage"]["frames"] == 0
    assert (
        ask("does the camera pan left or right", video_id=video["id"], options=["right", "left"])["choice"]
        == "B"
    )
    assert ask("does it zoom", video_id=video["id"])["answer"].startswith("No. The camera pans left")
    assert not ask("When does the camera zoom in?", video_id=video["id"])["found"]
    assert windows(ask("When does the camera pan left?", video_id=video["id"])) == [(0, 3)]


def test_a_hopping_thing_is_shown_once_however_often_it_hops(served, ask, tmp_path):
    def place(time_s):
        return 0.5, 0.5 - 0.12 * math.cos(2 * math.pi * min(max(time_s - 0.5, 0), 4))

    scene = (clips.scenery() * 0.4 + np.multiply(COLOURS["green"], 0.7) - 30).clip(0, 255).astype(np.uint8)
    clip = clips.write_video(tmp_path / "hop.mp4", clips.with_object(clips.film(scene, 5), place))
    video_id = upload(served[0], clip).json()["id"]
    assert len(windows(ask("How many times does the green box hop?", video_id=video_id))) == 4
    assert len(windows(ask("How many times is a green box shown?", video_id=video_id))) == 1


def test_a_question_that_lists_visits_every_video(served, ask, tmp_path):
    ids = [
        upload(
            served[0], colour_video(tmp_path / f"{seed}.mp4", [colour], seed=seed), collection="three"
        ).json()["id"]
        for seed, colour in enumerate(["yellow", "green", "yellow"])
    ]
    reply = ask("Which videos show a yellow wall?", video_id=None, collection="three")
    assert [citation["video_id"] for citation in reply["citations"]] == [ids[0], ids[2]]


def test_yes_no_and_not_found_are_three_replies(ask):
    yes, no, missing = map(ask, ["is there a blue wall", "any yellow walls?", "wat is on the yellow wall"])
    assert (yes["verdict"], yes["answer"][:4], windows(yes)[0]) == ("yes", "Yes.", (12, 16))
    assert (no["verdict"], no["answer"][:3], "0:00.0 to 0:20.0" in no["answer"]) == ("no", "No.", True)
    assert (missing["verdict"], missing["found"]) == ("not_found", False)


def test_a_vague_question_is_answered(ask):
    assert ask("what is she wearing")["found"]


def test_a_false_premise_is_refused_at_a_named_time(ask):
    assert ask("What is on the green wall at 0:14?")["verdict"] == "not_found"
    assert ask("What is on the blue wall at 0:14?")["found"]


def test_a_word_shared_with_the_text_does_not_make_a_thing_seen(ask):
    assert ask("is there a yellow harbour")["verdict"] == "no"


def test_lengths_and_times_of_day_are_computed(ask):
    assert ask("how long is the blue wall up")["answer"].startswith("About 4 s, from 0:12.0 to 0:16.0")
    assert "21:30:00" in ask("what time does the blue wall appear")["answer"]
    assert windows(ask("what happens at 21:30:02")) == [(13, 15)]
    assert windows(ask("what happens at 21:30"))[0] == (12, 20)


def test_spoken_mentions_are_counted_one_by_one(ask):
    assert ask("how many times do they say gap")["answer"].startswith("3 times")


def test_a_name_that_the_text_lacks_is_not_given(ask, endpoint):
    endpoint.script = lambda body: "It is from January." if "XK-42" in parts_of(body)[0] else None
    reply = ask("which month does he say the harbour permit is from")
    assert (reply["verdict"], "January" in reply["answer"]) == ("unknown", False)


def test_text_left_out_to_fit_the_context_makes_a_reply_incomplete(ask, monkeypatch):
    monkeypatch.setattr(
        "agents.llm.prompt.Prompt.fitted", lambda prompt, **_: replace(prompt, notes=prompt.notes[1:])
    )
    reply = ask("what does he say the permit number is")
    assert (reply["complete"], "context" in reply["answer"]) == (False, True)


def test_the_video_that_search_ranks_first_is_found_in_a_large_library(served, ask, tmp_path, monkeypatch):
    colours = ["red"] * 4 + ["yellow"]
    videos = [
        colour_video(tmp_path / f"{seed}.mp4", [one], seed=10 + seed) for seed, one in enumerate(colours)
    ]
    ids = [upload(served[0], video, collection="many").json()["id"] for video in videos]
    monkeypatch.setattr("agents.tools.appearances.MOST_VIDEOS", 2)
    monkeypatch.setattr(Footage, "is_damaged", property(lambda footage: footage.video.id == ids[0]))
    listed = ask(
        "which video shows a yellow wall", video_id=None, collection="many", budget={"model_calls": 8}
    )
    assert (listed["citations"][0]["video_id"], "0.mp4 is damaged" in listed["answer"]) == (ids[-1], True)
    assert ask("what is on the yellow wall", video_id=None, collection="many")["complete"]


def test_an_event_that_is_not_there_is_put_in_no_order(ask):
    assert ask("is the yellow wall before or after the blue wall")["verdict"] == "not_found"
    assert "comes before" in ask("is the green wall before or after the blue wall")["answer"]


def test_the_length_of_the_video_needs_no_model(ask):
    reply = ask("how long is this")
    assert (reply["answer"], reply["usage"]["model_calls"]) == ("It lasts 20 s.", 0)


def test_a_question_with_no_words_cannot_be_told(ask):
    assert [ask(question)["verdict"] for question in ("???", "\U0001f642")] == ["unknown"] * 2


def test_what_is_said_after_some_words_is_quoted(ask):
    assert ask("what does he say before the permit number")["answer"].endswith('mind the gap."')


def test_a_question_about_the_library_itself_is_not_sought_in_its_pictures(served, ask):
    count = len(served[0].get("/videos").json()["videos"])
    assert ask("how many videos are there", video_id=None)["answer"].startswith(f"{count} in all")
    assert ask("which videos have no sound", video_id=None)["verdict"] == "unknown"


def test_a_follow_up_whose_rewrite_fails_keeps_the_earlier_subject(ask, endpoint):
    endpoint.script = lambda body: "A zebra dances." if "New question:" in parts_of(body)[0] else None
    history = [{"question": "is there a blue wall", "answer": "Yes."}]
    assert windows(ask("when does that happen", history=history)) == [(12, 16)]


def test_a_talk_is_read_for_a_question_in_other_words(ask, endpoint):
    endpoint.script = lambda body: "XK-42." if "XK-42" in parts_of(body)[0] else None
    reply = ask("which code is printed on the big harbour licence")
    assert (reply["answer"], windows(reply)) == ("XK-42.", [(13, 15)])
    assert next(step["score"] for step in reply["trace"] if step["step"] == "read") < CLOSE


def test_an_ordinal_picks_among_the_appearances(ask):
    assert windows(ask("when is the second red wall")) == [(8, 12)]
    assert windows(ask("when is the last red wall")) == [(16, 20)]
    assert ask("when is the fifth red wall")["verdict"] == "not_found"


def test_what_is_said_about_a_subject_is_quoted(ask):
    reply = ask("what does he say about the harbour")
    assert ("for the harbour is XK-42" in reply["answer"], reply["usage"]["model_calls"]) == (True, 0)


def test_the_wait_for_a_word_is_computed(ask):
    assert ask("how long before he says harbour")["answer"].startswith("About 13 s")


def test_an_answer_from_the_model_s_own_knowledge_is_not_given(ask, endpoint):
    invented = "Such cranes lift heavy containers onto ships."
    endpoint.script = lambda body: invented if "XK-42" in parts_of(body)[0] else None
    assert not ask("what does he say about harbour cranes")["found"]
