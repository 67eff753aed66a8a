"""The parts of `auto` that read a question's or an answer's words."""

from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.options import denial, nearest_number, option_named
from agents.question import Answer, Evidence, Question
from agents.strategies.auto.fixed.reading import as_stated
from agents.strategies.support import unsupported
from agents.strategies.times import named_span
from agents.strategies.wording import is_english, leans_on_history, read
from agents.strategies.wording.phrases import as_seen
from memory.records import Span, Video
from motion.records import MediaInfo


def video(duration_s, began=None):
    blank = dict.fromkeys(Video.__dataclass_fields__)
    info = MediaInfo(**dict.fromkeys(MediaInfo.__dataclass_fields__) | {"duration_s": duration_s})
    return Video(
        **blank | {"info": info, "recorded_at": began and datetime.fromisoformat(f"2026-05-04T{began}+02:00")}
    )


PIECES = [
    "at",
    "from",
    "to",
    "and",
    "the last",
    "minute",
    "5",
    "1:05",
    "2.5",
    "s",
    "h",
    "in",
    "after",
    "-",
    "pm",
    "between",
]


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
        ("Who is on the 9:15 train?", None),
        ("What is added after 10 minutes of simmering?", None),
        ("Who comes after 10 minutes of the video?", (600, 4000)),
        ("What is shown around the 1:00 mark?", (59, 61)),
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
    assert named_span(question, video(4000)) == (span and Span(*span))


@settings(derandomize=True, max_examples=200)
@given(st.lists(st.sampled_from(PIECES)).map(" ".join))
def test_any_wording_gives_an_ordered_span_or_none(question):
    span = named_span(question, video(600, "00:01:00"))
    assert span is None or span.start_s <= span.end_s


@pytest.mark.parametrize(
    ("question", "began", "duration_s", "span"),
    [
        ("who came at 21:30", "21:29:00", 600, (60, 120)),
        ("who came at 21:30:05", "21:29:00", 600, (64, 66)),
        ("who came at 9:30 pm", "21:29:00", 600, (60, 120)),
        ("anyone between 9 and 10pm?", "20:00:00", 9000, (3600, 7200)),
        ("who came at 00:10:00", "23:00:00", 30_000, (4199, 4201)),
        ("who came at 21:30", "18:00:00", 30_000, (12_600, 12_660)),
        ("what is said at 12:30", "12:00:00", 3600, (749, 751)),
        ("who came at 9 pm", None, 600, None),
    ],
)
def test_times_of_day(question, began, duration_s, span):
    assert named_span(question, video(duration_s, began)) == (span and Span(*span))


@pytest.mark.parametrize(
    ("question", "form", "things"),
    [
        ("wat is the goat eating", "words", ("goat",)),
        ("whats the weather like", "words", ()),
        ("what is she holding?", "words", ()),
        ("ok so is he wearing a watch", "yes_no", ("watch",)),
        ("any lorries?", "yes_no", ("lorries",)),
        ("is the gate open or shut", "words", ("gate",)),
        ("wen does the plane land", "time", ("plane",)),
        ("waiter drops the tray", "time", ("waiter", "tray")),
        ("give me a summary of the lecture", "words", ()),
        ("name all the birds", "words", ("birds",)),
        ("is anyone in the room", "yes_no", ()),
        ("what time of day does the bus come", "time", ("bus",)),
        ("what is the girl in the boat holding", "words", ("girl",)),
        ("hw long did he wait", "duration", ()),
        ("how many boats go by", "count", ("boats",)),
        ("can you tell me which video has a crane", "videos", ("crane",)),
    ],
)
def test_a_question_is_read_by_its_grammar(question, form, things):
    assert (read(question).form, read(question).things) == (form, things)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.text()
    | st.lists(st.sampled_from(["the", "does", "what", "a", "'s", "dog", ",", "1:05", "/"])).map(" ".join)
)
def test_any_text_can_be_read(text):
    assert all(thing.split()[0] in read(text).text for thing in read(text).things)


def test_other_languages_and_follow_ups_are_noticed():
    assert list(map(is_english, ["red car", "wer hat den Hund?", "她在做什么"])) == [True, False, False]
    assert list(map(leans_on_history, ["and then?", "when did he go", "is the cat in its box"])) == [
        True,
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("answer", "claims"),
    [
        ("At 16:59:53, or 0:04, for 8 seconds.", []),
        ("At 4:59 PM Diane pays 4200 for twelve.", []),
        ("It leaves at 9:15 after 10 minutes.", []),
        ("At 10:00 AM.", ["10:00 am"]),
        ("For 1 minute.", ["1 minute"]),
        ("January.", ["January"]),
        ("It is Sheila, with three.", ["three", "Sheila"]),
    ],
)
def test_claims_must_be_in_the_evidence_or_follow_from_it(answer, claims):
    known = ["Diane paid 4,200 for 12 seats on the 9:15, ten minutes late."]
    assert unsupported(answer, known, [Evidence(4, 12, video(100, "16:59:49"), "")]) == claims


@pytest.mark.parametrize(
    ("options", "index"),
    [
        (["Yes, there is no doubt", "It is unclear"], None),
        (["Yes, there is one", "There is no dog"], 1),
        (["0.5", "0"], 1),
    ],
)
def test_a_denial_is_an_option_that_opens_with_one(options, index):
    assert denial(options) == index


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
    assert nearest_number(options, 3) == index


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


@pytest.mark.parametrize(
    ("question", "rank", "ranked"),
    [
        ("when does the second red car come", 1, "red car"),
        ("when does the last woman leave", -1, "woman"),
        ("how long does it last", None, ""),
        ("how long did the song last for", None, ""),
        ("at what second does he jump", None, ""),
    ],
)
def test_an_ordinal_is_told_from_the_same_word_in_another_sense(question, rank, ranked):
    assert (read(question).rank, read(question).ranked) == (rank, ranked)


def test_a_word_that_frames_one_question_is_a_deed_in_another():
    assert "closing" in read("when is she closing the door").subject
    assert not read("what is in the closing shot").subject


@pytest.mark.parametrize(
    ("question", "form", "things"),
    [
        ("any knives in this? it's for a class of children", "yes_no", ("knives",)),
        ("whats tied round the post", "words", ("post",)),
        ("is there a round table", "yes_no", ("round table",)),
        ("what is on the plate when shes done", "words", ("plate",)),
        ("give me the colours of the boats", "words", ("boats",)),
        ("skip to the red door", "time", ("red door",)),
        ("how much of the video is slides", "duration", ("slides",)),
    ],
)
def test_casual_wording_takes_only_real_things_for_granted(question, form, things):
    assert (read(question).form, read(question).things) == (form, things)


def test_a_relation_is_looked_for_as_a_person():
    assert [as_seen(thing) for thing in ("old grandma", "guests", "van")] == ["old woman", "people", "van"]


@pytest.mark.parametrize(
    ("answer", "claims"),
    [
        ('She says "we sail at dawn tomorrow".', ["we sail at dawn tomorrow"]),
        ('She says "the ferry is very late".', []),
        ("10/08/2014.", ["10/08/2014"]),
        ("3/2/2025.", []),
        ("Catherine.", ["Catherine"]),
        ("Sara.", []),
        ("Nobody.", []),
    ],
)
def test_a_quote_a_date_or_a_bare_name_must_be_in_the_evidence(answer, claims):
    known = ["Sara: The ferry is late.", "02-03-2025 14:00"]
    assert unsupported(answer, known, [], numbers=False, who=True) == claims
