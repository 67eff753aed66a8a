"""The parts of `auto` that read a question's or an answer's words."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.options import option_named
from agents.question import Answer, Question
from agents.strategies.auto.counting import nearest_option
from agents.strategies.auto.plan import without_inventions
from agents.strategies.auto.reading import as_stated
from agents.strategies.auto.times import named_span
from memory.records import Span

PIECES = ["at", "from", "to", "and", "the last", "minute", "5", "1:05", "2.5", "s", "h", "in", "after", "-"]


@pytest.mark.parametrize(
    ("question", "span"),
    [
        ("What happens at 12:30?", (749, 751)),
        ("Was passiert bei 1:00:05?", (3604, 3606)),
        ("Who enters at 90 seconds?", (89, 91)),
        ("What is going on 5 minutes in?", (299, 301)),
        ("Describe the shot 1 minute and 30 seconds into the film.", (89, 91)),
        ("What is shown around minute 7?", (419, 421)),
        ("How many cars pass between 2:00 and 3:30?", (120, 210)),
        ("What is said from 10 to 20 seconds?", (10, 20)),
        ("Summarise 4:00-5:00", (240, 300)),
        ("What happens in the first 30 seconds?", (0, 30)),
        ("What happens in the last minute?", (3940, 4000)),
        ("Does anyone come after 10:00?", (600, 4000)),
        ("What happens at 1:30:00?", (5399, 5401)),
        ("Who takes the 9:15 am train?", None),
        ("Why must it boil for 20 minutes?", None),
        ("Is the aspect 16:9?", None),
        ("What happens in the last two minutes?", (3880, 4000)),
        ("Who comes after 8 seconds?", (8, 4000)),
        ("Is it there at 0:10 and at 0:50?", (9, 51)),
        ("Was it built around the 90s?", None),
        ("Who quotes John 3:16?", None),
        ("Why bake it from 80 to 90 minutes?", None),
    ],
)
def test_times_in_questions(question, span):
    assert named_span(question, 4000) == (span and Span(*span))


@settings(derandomize=True, max_examples=200)
@given(st.lists(st.sampled_from(PIECES)).map(" ".join))
def test_any_wording_gives_an_ordered_span_or_none(question):
    span = named_span(question, 600)
    assert span is None or span.start_s <= span.end_s


@pytest.mark.parametrize(
    ("rewritten", "kept"),
    [
        ("a monkey sitting", "a monkey sitting"),
        ("a monkey sitting on a wooden fence", "a monkey sitting on something"),
        ("a fence", ""),
        ("a monkey sitting on a car", "a monkey sitting on something"),
        ("no, the monkey is not sitting", ""),
    ],
)
def test_a_rewrite_may_not_answer_the_question(rewritten, kept):
    assert without_inventions(rewritten, "What is the monkey sitting on?") == kept


@pytest.mark.parametrize(
    ("text", "options", "index"),
    [
        ("It cost 4,200 euros.", ["4,200 euros", "2,400 euros"], 0),
        ("The kettle is of steel.", ["a glass jug", "a steel kettle"], 1),
        ("Either red or blue.", ["red", "blue"], None),
        ("Walk.", ["walk fast", "walk"], 1),
        ("Front squat", ["squat", "front squat", "deadlift"], 1),
        ("I cannot tell.", ["red", "blue"], None),
    ],
)
def test_an_answer_in_words_names_an_option(text, options, index):
    assert option_named(text, options) == index


@pytest.mark.parametrize(
    ("options", "index"),
    [(["once", "twice", "three times"], 2), (["1", "4", "9"], 1), (["a few", "2"], None), ([], None)],
)
def test_a_count_of_three_meets_its_option(options, index):
    assert nearest_option(options, 3) == index


@pytest.mark.parametrize(
    ("options", "choice"),
    [
        (["on Friday", "on Monday", "on Sunday"], "B"),
        (["Tuesday", "Monday"], "A"),
        (["Friday", "Monday", "Tuesday"], "A"),
        (["Yes", "No"], "A"),
    ],
)
def test_a_choice_gives_way_to_the_only_option_that_is_stated(options, choice):
    quotes = ["We meet every Monday, and have no post on Tuesday."]
    assert as_stated(Answer(options[0], "A"), Question("When?", options), quotes).choice == choice
