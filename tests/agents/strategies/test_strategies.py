"""Each strategy through HTTP, on a video of coloured shots, with a model that can tell colours."""

import json
import math

import numpy as np
import pytest

from agents.strategies.auto.sighting import Sighting
from tests import clips
from tests.fakes import COLOURS, ScriptedEndpoint, fake_models, parts_of
from tests.gateway import colour_video, gateway, settings_for, upload

SHOTS = ["red", "green", "red", "blue", "red"]  # 4 s each
STRATEGIES = ["auto", "gopagen", "zoomv", "uniform"]
SUBTITLES = b"1\n00:00:13,000 --> 00:00:15,000\nThe permit number for the harbour is XK-42.\n"


@pytest.fixture(scope="module", params=["scripted-500M", "scripted-70B"])
def served(request, tmp_path_factory):
    folder, endpoint = tmp_path_factory.mktemp("strategies"), ScriptedEndpoint(request.param)
    with gateway(settings_for(folder / "data"), fake_models(endpoint)) as client:
        video = upload(client, colour_video(folder / "shots.mp4", SHOTS), subtitles=SUBTITLES).json()
        yield client, endpoint, video["id"]


@pytest.fixture
def endpoint(served):
    served[1].script = lambda body: None
    served[1].requests.clear()
    return served[1]


@pytest.fixture
def ask(served, endpoint):
    def ask(question, **body):
        response = served[0].post("/ask", json={"video_id": served[2], "question": question} | body)
        assert response.status_code == 200, response.text
        return response.json()

    return ask


def windows(reply):
    return [(citation["start_s"], citation["end_s"]) for citation in reply["citations"]]


def steps(reply):
    return [step["step"] for step in reply["trace"]]


@pytest.mark.parametrize("strategy", ["auto", "gopagen"])
def test_a_detail_is_answered_from_its_shot(ask, strategy):
    reply = ask("What colour is the green wall?", options=["blue", "green"], strategy=strategy)
    assert (reply["choice"], reply["found"], reply["complete"]) == ("B", True, True)
    assert windows(reply)[0] == (4, 8)


@pytest.mark.parametrize("strategy", ["auto", "gopagen", "zoomv"])
def test_what_is_not_shown_is_not_found(ask, strategy):
    reply = ask("What is on the yellow wall?", strategy=strategy)
    assert (reply["found"], reply["citations"]) == (False, [])


def test_the_choice_for_what_is_not_there_is_no(ask):
    assert ask("Is there a yellow wall?", options=["Yes", "No"])["choice"] == "B"


def test_what_is_said_is_quoted(ask):
    assert "XK-42" in ask("What does the narrator say?")["answer"]
    assert not ask("What is said?", end_s=10)["found"]


def test_a_choice_is_given_even_when_nothing_is_found(ask):
    reply = ask("What is on the yellow wall?", options=["a map", "a clock"])
    assert not reply["found"]
    assert reply["choice"] in ("A", "B")


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("budget", [{"frames": 1}, {"frames": 5}, {"model_calls": 1}, {"model_calls": 4}])
def test_a_budget_is_never_passed_and_usage_is_what_was_sent(ask, endpoint, strategy, budget):
    reply = ask("What colour is the green wall?", options=["blue", "green"], strategy=strategy, budget=budget)
    sent = {
        "frames": sum(len(parts_of(body)[1]) for body in endpoint.requests),
        "model_calls": len(endpoint.requests),
    }
    assert {name: reply["usage"][name] for name in sent} == sent
    assert all(sent[name] <= most for name, most in budget.items())
    assert reply["choice"]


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


def test_a_guess_is_read_from_the_nearest_text_that_holds_an_option(ask, endpoint):
    def doubt(body):
        text = parts_of(body)[0]
        return "No" if "Yes or No" in text else "XK-42" if "Possible answers" in text else None

    endpoint.script = doubt
    reply = ask(
        "What is written on a big wooden signpost beside the harbour entrance?",
        options=["harbour entrance", "XK-42"],
    )
    assert (reply["choice"], reply["found"], reply["citations"]) == ("B", False, [])


def test_gopagen_follows_its_algorithm_and_reuses_pages(served, ask, endpoint):
    question = "Why is the blue wall wearing a hat?"
    endpoint.script = lambda body: "No" if "Do the notes state" in parts_of(body)[0] else None
    order = list(dict.fromkeys(steps(ask(question, strategy="gopagen"))))
    wanted = ["select", "analyse", "page", "judge", "retrieve", "rank", "reason"]
    assert [step for step in order if step in wanted] == wanted
    again = ask(question, strategy="gopagen")
    assert {step["detail"] for step in again["trace"] if step["step"] == "page"} == {"Reused a page"}
    assert "hat" not in json.dumps(served[0].get(f"/videos/{served[2]}/memory").json()["pages"])


def test_gopagen_retrieves_nothing_once_the_judge_is_satisfied(ask, endpoint):
    endpoint.script = lambda body: "Yes" if "Do the notes state" in parts_of(body)[0] else None
    assert "retrieve" not in steps(ask("What is on the blue wall?", strategy="gopagen"))


def test_zoomv_ends_on_global_frames_followed_by_the_spotlight(ask, endpoint):
    endpoint.script = lambda body: '{"windows": [[12, 16], [9, 3]]}' if "response_format" in body else None
    reply = ask("What is on the blue wall?", strategy="zoomv")
    seen = parts_of(endpoint.requests[-1])[1]
    assert seen[:40] == [colour for colour in SHOTS for _ in range(8)]
    assert set(seen[40:]) == {"blue"}
    assert 12 <= windows(reply)[0][0] < windows(reply)[0][1] <= 16


def test_uniform_is_one_call(ask, endpoint):
    assert ask("What is shown?", strategy="uniform")["usage"]["model_calls"] == 1


def test_motion_is_measured_not_guessed(served, ask, tmp_path):
    video = upload(served[0], clips.make_clip(tmp_path / "pan.mp4", 3, pan=-0.1)).json()
    reply = ask("How does the camera move?", video_id=video["id"])
    assert "pans left" in reply["citations"][0]["text"]
    assert reply["usage"]["frames"] == 0
    assert not ask("When does the camera zoom in?", video_id=video["id"])["found"]
    assert windows(ask("When does the camera pan left?", video_id=video["id"])) == [(0, 3)]


def test_a_hopping_thing_is_shown_once_however_often_it_hops(served, ask, tmp_path, monkeypatch):
    def place(time_s):
        return 0.5, 0.5 - 0.12 * math.cos(2 * math.pi * min(max(time_s - 0.5, 0), 4))

    scene = (clips.scenery() * 0.4 + np.multiply(COLOURS["green"], 0.7) - 30).clip(0, 255).astype(np.uint8)
    clip = clips.write_video(tmp_path / "hop.mp4", clips.with_object(clips.film(scene, 5), place))
    video_id = upload(served[0], clip).json()["id"]
    monkeypatch.setattr(Sighting, "source", "crop")  # as if a close-up had matched best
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
