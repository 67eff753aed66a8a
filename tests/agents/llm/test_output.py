import math
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.llm.completion import Completion
from agents.llm.output import UNSTATED_CONFIDENCE, read_json, read_odds, read_text
from agents.roles.global_agent import Selection

YES_NO, LETTERS = ["Yes", "No"], list("ABCDEFGHIJ")


@pytest.mark.parametrize(
    "text",
    ["1000000", "No. No.", "Wait.......", "A sign reads ==========================.", "他在做饭。", "7"],
)
def test_ordinary_text_passes(text):
    assert read_text(Completion(text)) == text


@pytest.mark.parametrize(
    "text",
    ["", "   ", "!!!!!!!!", "A dog. A dog. A dog. A dog.", "A man in the" + " the" * 9, "1" + "0" * 60],
)
def test_empty_and_looping_text_is_refused(text):
    with pytest.raises(ValueError, match=r"empty|repeats"):
        read_text(Completion(text))


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("A dog runs. It then jum", "A dog runs."),
        ("A dog runs and then jum", "A dog runs and then jum"),
        ("他在做饭。她在看书。", "他在做饭。她在看书。"),
        ("他在做饭。她在", "他在做饭。"),
    ],
)
def test_a_sentence_that_the_limit_broke_off_is_dropped(text, kept):
    assert read_text(Completion(text, "length")) == kept


def test_json_is_found_inside_a_fence():
    assert read_json(Completion('Here:\n```json\n{"segments": [2, 1]}\n```'), Selection).segments == [2, 1]


@pytest.mark.parametrize("text", ["", "    ", '{"segments": [1', '{"segments": []}', '{"other": 1}', "}{"])
def test_malformed_json_is_refused(text):
    with pytest.raises(ValueError, match="malformed JSON"):
        read_json(Completion(text), Selection)


def test_spellings_of_a_label_add_up_and_other_tokens_do_not_count():
    shares = {"Yes": 0.3, " yes": 0.3, "No": 0.2, "Maybe": 0.2}
    odds = read_odds(Completion("Yes", None, {t: math.log(p) for t, p in shares.items()}), YES_NO)
    assert odds.from_logprobs and odds.yes == pytest.approx(0.75)


def test_logprobs_of_a_preamble_give_way_to_the_text():
    odds = read_odds(Completion("The answer is C", None, {"The": -0.01, "A": -5.0}), LETTERS)
    assert (odds.best, odds.from_logprobs) == ("C", False)


@pytest.mark.parametrize(
    ("text", "label", "sure"),
    [
        ("Yes 80", "Yes", 0.8),
        ("no\nConfidence: 65.", "No", 0.65),
        ("**Yes** (0.85)", "Yes", 0.85),
        ("Yes, I am 75% sure of it", "Yes", 0.75),
        ("Yes 70/100", "Yes", 0.7),
        ("Yes it does", "Yes", UNSTATED_CONFIDENCE),
        ("No doubt: yes", "Yes", UNSTATED_CONFIDENCE),
        ("Yes, at 00:45", "Yes", UNSTATED_CONFIDENCE),
        ("Yes 10", "Yes", 0.51),
        ("B. 3 dogs\n95", "B", 0.95),
        ("B. 3 dogs", "B", UNSTATED_CONFIDENCE),
        ("I think B, 60", "B", 0.6),
        ("I'm going with (D)", "D", UNSTATED_CONFIDENCE),
        ("A dog is shown, so C.", "C", UNSTATED_CONFIDENCE),
        ("A 55", "A", 0.55),
        ("C is right", "C", UNSTATED_CONFIDENCE),
    ],
)
def test_a_written_label_and_confidence_are_read(text, label, sure):
    odds = read_odds(Completion(text), YES_NO if label in YES_NO else LETTERS)
    assert (odds.best, odds.probabilities[label]) == (label, pytest.approx(sure))


def test_a_number_that_the_limit_may_have_cut_is_not_read():
    assert read_odds(Completion("Yes. Confidence: 9", "length"), YES_NO).yes == UNSTATED_CONFIDENCE


@pytest.mark.parametrize("text", ["", "I cannot tell.", "A dog is shown."])
def test_a_reply_with_no_label_is_refused(text):
    with pytest.raises(ValueError, match="none of A, B"):
        read_odds(Completion(text), LETTERS)


@settings(derandomize=True, deadline=None)
@given(
    st.text("ABC 019.%\n", max_size=12),
    st.dictionaries(st.sampled_from(["A", " b", "C", "The"]), st.floats(-50, 0)),
    st.integers(1, 10),
)
def test_odds_always_add_up_to_one(text, logprobs, count):
    with suppress(ValueError):
        shares = read_odds(Completion(text, None, logprobs), LETTERS[:count]).probabilities.values()
        assert sum(shares) == pytest.approx(1) and min(shares) >= 0
