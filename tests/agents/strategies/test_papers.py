"""The papers' strategies and the baseline, through HTTP, with a small model and with a large one."""

import json

import pytest

from memory.motion_database import MotionDatabase
from tests.fakes import parts_of
from tests.replies import SHOTS, steps, windows

STRATEGIES = ["gopagen", "zoomv", "uniform"]


@pytest.fixture(scope="module", params=["scripted-500M", "scripted-70B"])
def model(request):
    return request.param


def test_a_detail_is_answered_from_its_shot(ask):
    reply = ask("What colour is the green wall?", options=["blue", "green"], strategy="gopagen")
    assert (reply["choice"], reply["found"], reply["complete"]) == ("B", True, True)
    assert windows(reply)[0] == (4, 8)


@pytest.mark.parametrize("strategy", ["gopagen", "zoomv"])
def test_what_is_not_shown_is_not_found(ask, strategy):
    reply = ask("What is on the yellow wall?", strategy=strategy)
    assert (reply["found"], reply["citations"]) == (False, [])


@pytest.mark.parametrize("strategy", ["auto", *STRATEGIES])
@pytest.mark.parametrize("budget", [{"frames": 1}, {"frames": 5}, {"model_calls": 1}, {"model_calls": 4}])
def test_a_budget_is_never_passed_and_usage_is_what_was_sent(ask, endpoint, strategy, budget):
    reply = ask("What colour is the green wall?", options=["blue", "green"], strategy=strategy, budget=budget)
    sent = {
        "frames": sum(str(body).count("data:image/") for body in endpoint.requests),
        "model_calls": len(endpoint.requests),
    }
    assert {name: reply["usage"][name] for name in sent} == sent
    assert all(sent[name] <= most for name, most in budget.items())
    assert reply["choice"]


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


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_follow_up_is_made_to_stand_alone(ask, endpoint, strategy):
    whole = "What is on the blue wall?"
    endpoint.script = lambda body: whole if "New question:" in parts_of(body)[0] else None
    ask(
        "What is on it?",
        strategy=strategy,
        history=[{"question": "When is the wall blue?", "answer": "At 0:12."}],
    )
    assert whole in parts_of(endpoint.requests[-1])[0]


def test_gopagen_keeps_an_answer_that_only_its_pages_hold(ask, endpoint):
    ask("What is on the blue wall?", strategy="gopagen")

    def only_pages_tell(body):
        text = parts_of(body)[0]
        return (
            ("Yes" if "Do the notes state" in text and "camera" in text else "No")
            if "Yes or No" in text
            else None
        )

    endpoint.script = only_pages_tell
    reply = ask("Which scene is the blue one?", strategy="gopagen")
    assert (reply["found"], windows(reply)[0]) == (True, (12, 16))


def test_a_page_built_while_the_motion_database_is_empty_has_its_motion(served, endpoint, monkeypatch):
    monkeypatch.setattr(MotionDatabase, "fetch_gop", lambda *_: [])
    look = served[0].post("/tools/look", json={"video_id": served[2], "start_s": 17, "end_s": 19}).json()
    assert "The camera is still" in look["evidence"][1]["text"]
