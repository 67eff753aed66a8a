"""Every row here is invented, in the shape that the data set's publisher uses."""

import json
from typing import get_args

import pyarrow
import pyarrow.parquet
import pytest

from services.cli.evaluate import Format
from services.evaluation.formats import FORMATS, read_questions
from services.evaluation.question import EvaluationError

ROW = {"id": "q", "video": "v.mp4", "question": "What flies?", "options": ["a kite", "a bird"], "answer": "B"}
NEXTQA = 'video,frame_count,question,answer,qid,type,a0,a1,a2,a3,a4\n77,90,"why, then",2,4,CW,p,q,None,3,t\n'


@pytest.fixture
def read(tmp_path):
    def read(content, format_name="gopzoom"):
        if isinstance(content, dict):
            content = json.dumps(content) + "\n"
        elif isinstance(content, list):
            content = json.dumps(content, indent=1)
        path = tmp_path / "annotations"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_questions(path, format_name)

    return read


def test_the_command_offers_every_format():
    assert set(get_args(Format)) == set(FORMATS)


@pytest.mark.parametrize("answer", ["B", "b", "a bird", ["B"]])
def test_an_option_is_named_by_letter_or_text(read, answer):
    assert read(ROW | {"answer": answer})[0].answer == ["B"]


def test_numbers_and_nulls_in_our_format(read):
    [question] = read(ROW | {"id": 7, "options": None, "answer": 3, "windows": None})
    assert (question.id, question.options, question.answer) == ("7", [], ["3"])


def test_windows_line_ends_a_byte_order_mark_and_blank_lines_change_nothing(read):
    row = ROW | {"question": "Qué\u2028vuela?"}
    assert read("\ufeff\r\n" + json.dumps(row, ensure_ascii=False) + "\r\n\r\n") == read(row)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"answer": "C"}, "neither a letter from A to B"),
        ({"anwser": "B"}, "anwser"),
        ({"windows": [[5, 2]]}, "must end after it starts"),
        ({"windows": [[0, float("nan")]]}, "finite"),
        ({"absent": True}, "absent thing has no answer"),
        ({"video": "../private.mp4"}, "leaves the videos folder"),
        ({"video": "C:\\private.mp4"}, "leaves the videos folder"),
        ({"question": " "}, "question"),
        ({"id": "first"}, "used twice"),
    ],
)
def test_a_bad_row_is_named_with_its_cause(read, change, cause):
    with pytest.raises(EvaluationError, match=f"line 2: .*{cause}"):
        read(json.dumps(ROW | {"id": "first"}) + "\n" + json.dumps(ROW | change))


@pytest.mark.parametrize(
    ("content", "cause"),
    [("", "no questions"), ('\n{"id": ', "line 2: not valid JSON"), ("{}".encode("utf-16"), "not UTF-8")],
)
def test_a_bad_file_is_refused(read, content, cause):
    with pytest.raises(EvaluationError, match=cause):
        read(content)


@pytest.mark.parametrize("format_name", sorted(set(FORMATS) - {"gopzoom", "egoschema"}))
@pytest.mark.parametrize("content", [ROW, [[1]], [None]])
def test_the_wrong_format_is_a_message(read, format_name, content):
    with pytest.raises(EvaluationError):
        read(content, format_name)


@pytest.mark.parametrize(
    ("reference", "windows"),
    [("01:15-1:02:19", [(75, 3739)]), ("70:00-70:00", [(4200, 4201)]), ("00:09-None", []), (None, [])],
)
def test_lvbench(read, reference, windows):
    row = {"uid": 5, "question": "Who wins?\n(A) Team B.\n(B) Nobody (C) left", "answer": "B"}
    row |= {"question_type": ["reasoning", "event"], "time_reference": reference}
    [question] = read({"key": "abc", "qa": [row]}, "lvbench")
    assert (question.video, question.question) == ("abc", "Who wins?")
    assert question.options == ["Team B.", "Nobody (C) left"]
    assert (question.answer, question.windows, question.kind) == (["B"], windows, ["reasoning", "event"])


def test_motionbench_holds_back_some_answers(read):
    qa = [
        {"uid": answer, "question": "Which way?\nA. Up\nB. Down", "answer": answer} for answer in ("A", "NA")
    ]
    public, hidden = read({"video_path": "x.mp4", "question_type": "Camera Motion", "qa": qa}, "motionbench")
    assert (public.options, public.answer, hidden.has_truth) == (["Up", "Down"], ["A"], False)


def test_videomme_as_parquet_and_as_json(read, tmp_path):
    video = {"video_id": "001", "videoID": "xYz", "duration": "long"}
    row = {"question_id": "001-1", "task_type": "OCR", "question": "Who?", "answer": "B"}
    row["options"] = ["A. A. Smith.", "B. Nobody."]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([video | row]), tmp_path / "test.parquet")
    [question] = read_questions(tmp_path / "test.parquet", "videomme")
    assert (question.video, question.options, question.kind) == (
        "xYz",
        ["A. Smith.", "Nobody."],
        ["OCR", "long"],
    )
    assert read([video | {"questions": [row]}], "videomme") == [question]


def test_longvideobench_counts_from_zero(read):
    row = {"id": "a_0", "video_path": "a.mp4", "question": "What?", "candidates": ["x", "y"]}
    row |= {"question_category": "S2E", "duration_group": 600}
    assert read([row | {"correct_choice": 0}], "longvideobench")[0].answer == ["A"]
    assert not read([row], "longvideobench")[0].has_truth
    with pytest.raises(EvaluationError, match="counted from 0"):
        read([row | {"correct_choice": -1}], "longvideobench")


def test_mlvu_answers_are_texts_even_when_they_look_like_letters(read):
    row = {"video": "m.mp4", "question": "Which letter?", "question_type": "needle"}
    choice, essay = read([row | {"candidates": ["B", "A"], "answer": "A"}, row | {"answer": "Long."}], "mlvu")
    assert (choice.answer, essay.has_truth) == (["B"], False)


@pytest.mark.parametrize(
    "flaw",
    [
        {"question": "", "candidates": [""] * 4, "answer": ""},
        {"candidates": ["red", ""]},
        {"answer": "reed"},
        {"video": None},
    ],
)
def test_a_publishers_bad_row_is_skipped_and_named(read, caplog, flaw):
    row = {"video": "m.mp4", "question": "Which?", "candidates": ["red", "blue"], "answer": "red"}
    row |= {"question_type": "plotQA"}
    assert [question.id for question in read([row, row | flaw, row], "mlvu")] == ["1", "3"]
    (message,) = caplog.messages
    assert message.startswith("Skipping") and "annotations, row 2: " in message
    with pytest.raises(EvaluationError, match=r"row 1: .*check --format"):
        read([row | flaw, row, row | flaw], "mlvu")


def test_a_bad_question_or_line_spares_its_neighbours(read, caplog):
    qa = [{"uid": uid, "question": "Which way?\nA. Up\nB. Down", "answer": uid} for uid in "AZB"]
    video = json.dumps({"video_path": "x.mp4", "question_type": "Camera Motion", "qa": qa})
    assert [question.id for question in read(f'{{"cut\n{video}', "motionbench")] == ["A", "B"]
    assert len(read(NEXTQA.replace("\n", "\ntoo,few\n", 1), "nextqa")) == 1
    places = ["line 1: not valid JSON", "line 2, question 2: the answer 'Z'", "line 2: 2 cells"]
    assert all(place in message for place, message in zip(places, caplog.messages, strict=True))


def test_egoschema_joins_its_answers_file(read, tmp_path):
    rows = [{"q_uid": uid, "question": "Why?"} | {f"option {n}": f"o{n}" for n in range(5)} for uid in "ab"]
    with pytest.raises(EvaluationError, match="subset_answers"):
        read(rows, "egoschema")
    (tmp_path / "subset_answers.json").write_text('{"b": 4}')
    assert [question.answer for question in read(rows, "egoschema")] == [[], ["E"]]


def test_nextqa(read):
    [question] = read(NEXTQA + ",,,\n", "nextqa")
    assert (question.id, question.video, question.question, question.answer) == (
        "77_4",
        "77",
        "why, then",
        ["C"],
    )
    assert question.options == ["p", "q", "None", "3", "t"]
    assert read(NEXTQA.replace(",", ";").replace("; ", ", "), "nextqa") == [question]
    with pytest.raises(EvaluationError, match="line 2: 12 cells"):
        read(NEXTQA.replace('"', ""), "nextqa")


def test_charades(read):
    timed, reversed_ = read("AB12C 1.5 7.0##a door opens.\nAB12C 9 8 ## a door shuts.\n", "charades")
    assert (timed.video, timed.windows, reversed_.has_truth) == ("AB12C", [(1.5, 7)], False)
    assert timed.question.endswith("a door opens.")
