import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from services.evaluation.question import EvaluationError, Question
from services.evaluation.scoring import Reply, Score, iou, mentions, score
from services.evaluation.selection import select
from services.evaluation.summary import wilson_interval

windows = st.tuples(st.integers(0, 50), st.integers(1, 20)).map(lambda pair: (pair[0], sum(pair)))


def scored(truth, cited=(), **reply):
    usage = {"frames": 1, "model_calls": 1, "prompt_tokens": 1, "completion_tokens": 1}
    citations = [{"start_s": start_s, "end_s": end_s} for start_s, end_s in cited]
    reply = {"answer": "", "choice": None, "found": True, "complete": True} | reply
    return score(
        Question(id="q", video="v", question="?", **truth), Reply(**reply, citations=citations, usage=usage)
    )


@pytest.mark.parametrize(
    ("text", "accepted", "expected"),
    [
        ("It is RED.", "red", True),
        ("He looks bored", "red", False),
        ("A hard-hat", "hard hat", True),
        ("The dog's lead", "dog", True),
        ("Three times", "3", True),
        ("3 times", "three", True),
        ("It happens twice", "2", True),
        ("twenty-one cars", "21", True),
        ("twenty-one cars", "1", False),
        ("twenty cars", "20", True),
        ("1,200 people", "1200", True),
        ("13 or 3.5", "3", False),
        ("2 times, at 3:00 and 10:03", "3", False),
        ("2 times: from 3 to 9 s", "3", False),
        ("2 times: from 3 to 9 s", "2", True),
        ("It lasts three seconds", "3 seconds", True),
        ("anything", "?", False),
    ],
)
def test_open_answers_match_whole_words(text, accepted, expected):
    assert mentions(text, accepted) is expected


def test_not_found_loses_an_open_question_but_not_a_choice():
    assert not scored({"answer": "red"}, answer="No red car is shown.", found=False).correct
    assert scored({"options": ["x", "y"], "answer": "B"}, choice="B", found=False).correct


def test_an_absent_thing_is_right_only_when_not_found():
    assert scored({"absent": True}, found=False) == Score(True, None, None)
    assert not scored({"absent": True}).correct


def test_only_the_first_citation_counts_against_the_best_window():
    truth = {"windows": [(0, 10), (20, 30)]}
    assert scored(truth, [(25, 40), (0, 10)]) == Score(None, True, 0.25)
    assert scored(truth, [(10, 20), (0, 10)]) == scored(truth) == Score(None, False, 0)
    assert scored(truth, [(0, 10)], found=False).iou == 0


@settings(derandomize=True, deadline=None)
@given(windows, windows)
def test_iou_agrees_with_counting_seconds(first, second):
    a, b = set(range(*first)), set(range(*second))
    assert iou(first, second) == pytest.approx(len(a & b) / len(a | b))


@pytest.mark.parametrize(
    ("hits", "total", "expected"),
    [(81, 263, (0.2553, 0.3662)), (0, 20, (0, 0.1611)), (10, 10, (0.7225, 1))],
)
def test_wilson_interval(hits, total, expected):
    assert wilson_interval(hits, total) == pytest.approx(expected, abs=1e-4)


def test_a_sample_is_spread_over_kinds_and_grows_without_changing():
    kinds = ["common"] * 30 + ["rare"] * 3
    questions = [
        Question(id=n, video="v", question="?", answer="x", kind=kind) for n, kind in enumerate(kinds)
    ]
    small, large = select(questions, [], 4), select(questions, [], 12)
    assert [question.kind for question in small] == [["common"]] * 2 + [["rare"]] * 2
    assert len(large) == 12 and all(question in large for question in small)
    assert select(questions, ["rare"], None) == questions[30:]
    with pytest.raises(EvaluationError, match="common, rare"):
        select(questions, ["other"], None)


def test_questions_without_a_truth_are_asked_only_when_there_are_no_others():
    hidden, public = (
        Question(id=1, video="v", question="?"),
        Question(id=2, video="v", question="?", answer="x"),
    )
    assert select([hidden, public], [], None) == [public]
    assert select([hidden], [], None) == [hidden]
