"""`auto` with a large reasoner, whose turns each test writes."""

import json

import httpx2
import pytest

from tests.providers import image_count, text_of
from tests.replies import steps, windows


@pytest.fixture(scope="module")
def model():
    return "scripted-70B"


def calling(**calls):
    made = [
        {
            "id": f"call-{name}",
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(values)},
        }
        for name, values in calls.items()
    ]
    message = {"role": "assistant", "content": None, "reasoning_content": "Let me see.", "tool_calls": made}
    return httpx2.Response(200, json={"choices": [{"message": message, "finish_reason": "tool_calls"}]})


def number_of(body, words):
    """That of the newest evidence whose line holds the words."""
    lines = [line for line in text_of(body).replace("[", "\n[").splitlines() if words in line and "-" in line]
    return int([line for line in lines if line.startswith("[")][-1][1:].partition("]")[0])


def answering(text, cites="frames", verdict="answered", **cited):
    def turn(body):
        citations = [{"evidence": number_of(body, cites)} | cited] if cites else []
        return calling(answer={"verdict": verdict, "answer": text, "citations": citations, "confidence": 0.8})

    return turn


def play(endpoint, *turns):
    """The last turn is repeated."""
    left = list(turns)

    def script(body):
        if "tools" in body:
            turn = left.pop(0) if len(left) > 1 else left[0]
            return turn(body) if callable(turn) else turn

    endpoint.script = script


def test_an_easy_question_takes_one_turn_with_thinking_on(ask, endpoint):
    play(endpoint, answering("At 0:12, or 21:30:00.", start_s=12, end_s=16, shows="A blue wall"))
    reply = ask("when is it blue")
    assert (reply["answer"], reply["confidence"], windows(reply)) == (
        "At 0:12, or 21:30:00.",
        0.8,
        [(12, 16)],
    )
    assert reply["citations"][0]["text"] == "A blue wall"
    (body,) = endpoint.requests
    assert body["chat_template_kwargs"] == {"enable_thinking": True}
    assert image_count(body) == 18 and "XK-42" in text_of(body) and "tool_choice" not in body


def test_calls_of_one_turn_all_run_and_the_thoughts_go_back(ask, endpoint):
    play(endpoint, calling(read={"start_s": 10}, motion={}), answering("XK-42.", "XK-42"))
    assert windows(ask("whats the permit")) == [(13, 15)]
    turn, *results = endpoint.requests[-1]["messages"][-3:]
    assert turn["reasoning_content"] == "Let me see."
    assert [(result["role"], result["tool_call_id"]) for result in results] == [
        ("tool", "call-read"),
        ("tool", "call-motion"),
    ]


def test_a_bad_call_is_told_why_and_the_loop_goes_on(ask, endpoint):
    play(endpoint, calling(look={"start_s": 99}, read={"page": 2}, fly={}), answering("Red."))
    assert ask("what colour")["found"]
    told = [message["content"] for message in endpoint.requests[-1]["messages"][-3:]]
    assert ["0 to 20 s" in told[0], "page" in told[1], "find_all" in told[2]] == [True] * 3


def test_only_what_a_tool_returned_can_be_cited(ask, endpoint):
    play(
        endpoint, calling(answer={"verdict": "answered", "answer": "Blue.", "citations": [{"evidence": 99}]})
    )
    reply = ask("what colour")
    assert (reply["verdict"], reply["citations"], len(endpoint.requests)) == ("unknown", [], 2)
    play(endpoint, answering("XK-42.", "XK-42", start_s=0, end_s=19))
    assert windows(ask("whats the permit")) == [(13, 15)]


@pytest.mark.parametrize(
    "claim", ["At 10:00 AM.", "For 1 minute.", "It is XK-42, from January.", "It is XK-77."]
)
def test_a_claim_without_evidence_is_sent_back_once(ask, endpoint, claim):
    play(endpoint, answering(claim, "XK-42"), answering("It takes 2 s to say.", "XK-42"))
    reply = ask("and the permit?")
    assert (reply["answer"], steps(reply).count("check")) == ("It takes 2 s to say.", 1)
    play(endpoint, answering(claim, "XK-42"))
    assert ask("and the permit?")["verdict"] == "unknown"


def test_a_no_opens_with_no_and_says_what_was_checked(ask, endpoint):
    play(endpoint, answering("None is yellow.", None, "no"))
    reply = ask("is there a yellow wall", options=["Yes, there is no doubt", "No"])
    assert reply["answer"] == "No. None is yellow. I looked at 18 frames and read the speech and screen text."
    assert (reply["verdict"], reply["found"], reply["choice"]) == ("no", False, "B")


def test_prose_that_cites_will_do(ask, endpoint):
    play(endpoint, lambda body: f"It is XK-42 [{number_of(body, 'XK-42')}].")
    reply = ask("whats the permit")
    assert (reply["answer"], windows(reply)) == ("It is XK-42.", [(13, 15)])


@pytest.mark.parametrize("budget", [{}, {"model_calls": 4}, {"frames": 25}])
def test_a_reasoner_that_never_answers_is_stopped_within_its_budget(ask, endpoint, budget):
    play(endpoint, calling(look={"frames": 4}))
    reply = ask("what colour", budget=budget)
    sent = {"frames": sum(map(image_count, endpoint.requests)), "model_calls": len(endpoint.requests)}
    assert (reply["verdict"], reply["complete"]) == ("unknown", False)
    assert {name: reply["usage"][name] for name in sent} == sent
    assert all(sent[name] <= most for name, most in ({"model_calls": 12} | budget).items())


def test_earlier_turns_reach_the_reasoner(ask, endpoint):
    play(endpoint, answering("Red."))
    ask("and after that?", history=[{"question": "when is it blue", "answer": "From 0:12."}])
    assert "Earlier question: when is it blue\nIts answer: From 0:12." in text_of(endpoint.requests[0])
