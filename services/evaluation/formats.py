"""Readers of annotation files. Each turns one of the publisher's rows into a row of our own format."""

import logging
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from pydantic import ValidationError

from services.evaluation.question import EvaluationError, Question
from services.evaluation.records import (
    BadRowError,
    Records,
    csv_rows,
    json_rows,
    parse_json,
    read_text,
    text_lines,
)

log = logging.getLogger(__name__)

Row = dict[str, Any]

_OPTION_LABEL = r"^\s*\(?{letter}[.):]\s*"
_CLOCK = r"\d+(?::\d+){1,2}"


def read_questions(
    path: Path, format_name: str, on_skip: Callable[[str], None] = log.warning
) -> list[Question]:
    """Every question of the file.

    A bad row of our own format stops the reading, since its author can mend it. A publisher's is skipped
    and named, unless most are bad, as when the format is another.
    """
    records, convert = FORMATS[format_name]
    questions: dict[str, Question] = {}
    faults = []
    for number, (place, record) in enumerate(records(path), 1):
        try:
            if isinstance(record, BadRowError):
                raise record
            question = Question.model_validate({"id": number, **convert(record)})
            if questions.setdefault(question.id, question) is not question:
                raise ValueError(f"the id {question.id!r} is used twice")
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            faults.append(f"{path}, {place}: {_cause(error)}")
    if faults and format_name == "gopzoom":
        raise EvaluationError(f"{faults[0]}. Correct it, or check eval's --format.")
    if len(faults) > len(questions):
        raise EvaluationError(f"{faults[0]}. Most rows are bad; check --format (now {format_name}).")
    if not questions:
        raise EvaluationError(f"{path} holds no questions; name the data set's annotation file.")
    for fault in faults:
        on_skip(f"Skipping {fault}.")
    return list(questions.values())


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        problems = ((".".join(map(str, e["loc"])), e["msg"]) for e in error.errors()[:3])
        return "; ".join(
            f"{key}: {text}".removeprefix(": ").replace("Value error, ", "") for key, text in problems
        )
    if isinstance(error, KeyError):
        return f"the field {error} is missing"
    return str(error) if isinstance(error, ValueError) else f"the row has another shape ({error})"


def _nested(key: str, path: Path) -> Records:
    """A row for each question under a video's `key`, with the video's fields. Other rows stay as they are."""
    for place, video in json_rows(path):
        if not (isinstance(video, dict) and isinstance(video.get(key), list)):
            yield place, video
            continue
        for number, row in enumerate(video[key], 1):
            yield f"{place}, question {number}", video | row if isinstance(row, dict) else row


def _gopzoom(row: Row) -> Row:
    return row


def _lvbench(row: Row) -> Row:
    return {
        "id": row["uid"],
        "video": row["key"],
        **_split_options(row["question"]),
        "answer": row["answer"],
        "windows": _clock_windows(row.get("time_reference") or ""),
        "kind": row["question_type"],
    }


def _motionbench(row: Row) -> Row:
    return {
        "id": row["uid"],
        "video": row["video_path"],
        **_split_options(row["question"]),
        "answer": None if row["answer"] == "NA" else row["answer"],
        "kind": row["question_type"],
    }


def _videomme(row: Row) -> Row:
    """The Parquet file has a row a question; the authors' JSON nests the questions under each video."""
    labelled = zip(ascii_uppercase, row["options"], strict=False)
    return {
        "id": row["question_id"],
        "video": row.get("videoID") or row["video_id"],
        "question": row["question"],
        "options": [re.sub(_OPTION_LABEL.format(letter=letter), "", text) for letter, text in labelled],
        "answer": row["answer"],
        "kind": [row["task_type"], row["duration"]],
    }


def _longvideobench(row: Row) -> Row:
    return {
        "id": row["id"],
        "video": row["video_path"],
        "question": row["question"],
        "options": row["candidates"],
        "answer": _letter(row.get("correct_choice")),
        "kind": [row["question_category"], f"up to {row['duration_group']} s"],
    }


def _mlvu(row: Row) -> Row:
    """Rows without candidates hold a model essay, which only a judge could score."""
    options, answer = row.get("candidates"), None
    if options and "answer" in row:
        if row["answer"] not in options:
            raise ValueError(f"the answer {row['answer']!r} is not among the candidates")
        answer = [_letter(index) for index, text in enumerate(options) if text == row["answer"]]
    return {
        "video": row["video"],
        "question": row["question"],
        "options": options,
        "answer": answer,
        "kind": row["question_type"],
    }


def _egoschema_rows(path: Path) -> Records:
    """The public answers are in a second file, beside the questions."""
    answers_path = min(path.parent.glob("*subset_answers.json"), default=None)
    if answers_path is None:
        raise EvaluationError(f"EgoSchema's subset_answers.json is missing; put it beside {path}.")
    answers = parse_json(read_text(answers_path), answers_path)
    for place, row in json_rows(path):
        yield place, row if isinstance(row, BadRowError) else (row, answers)


def _egoschema(record: tuple[Row, Row]) -> Row:
    row, answers = record
    return {
        "id": row["q_uid"],
        "video": row["q_uid"],
        "question": row["question"],
        "options": [row[f"option {index}"] for index in range(5)],
        "answer": _letter(answers.get(row["q_uid"])),
    }


def _nextqa(row: Row) -> Row:
    return {
        "id": f"{row['video']}_{row['qid']}",
        "video": row["video"],
        "question": row["question"],
        "options": [row[f"a{index}"] for index in range(5)],
        "answer": _letter(row["answer"]),
        "kind": row["type"],
    }


def _charades(line: str) -> Row:
    match = re.fullmatch(r"\s*(\S+)\s+(\S+)\s+(\S+)\s*##\s*(\S.*?)\s*", line)
    if not match:
        raise ValueError("the line is not 'VIDEO START END##sentence'")
    video, start, end, sentence = match.groups()
    return {
        "video": video,
        "question": f"When does this happen: {sentence}",
        "windows": [(start, end)] if float(start) < float(end) else None,
        "kind": "when",
    }


def _letter(index: int | str | None) -> str | None:
    if index is None:
        return None
    if float(index) not in range(len(ascii_uppercase)):
        raise ValueError(f"the answer {index!r} is not an option's number, counted from 0")
    return ascii_uppercase[int(float(index))]


def _split_options(text: str) -> Row:
    """Parts a question from the lettered options on the lines after it."""
    parts = [text]
    for letter in ascii_uppercase:
        pieces = re.split(_OPTION_LABEL.format(letter=letter), parts[-1], maxsplit=1, flags=re.MULTILINE)
        if len(pieces) == 1:
            break
        parts[-1:] = pieces
    if len(parts) < 3:
        raise ValueError(f"the question {text[:60]!r} is not followed by lettered options, one a line")
    return {"question": parts[0], "options": parts[1:]}


def _clock_windows(text: str) -> list[tuple[int, int]]:
    """Reads "01:15-01:19". An instant is taken to last a second; any other note gives no window."""
    windows = []
    for clocks in re.findall(rf"({_CLOCK})\s*-\s*({_CLOCK})", text):
        start_s, end_s = (
            sum(int(n) * 60**i for i, n in enumerate(clock.split(":")[::-1])) for clock in clocks
        )
        if start_s <= end_s:
            windows.append((start_s, max(end_s, start_s + 1)))
    return windows


FORMATS: dict[str, tuple[Callable[[Path], Records], Callable[[Any], Row]]] = {
    "gopzoom": (json_rows, _gopzoom),
    "lvbench": (partial(_nested, "qa"), _lvbench),
    "videomme": (partial(_nested, "questions"), _videomme),
    "motionbench": (partial(_nested, "qa"), _motionbench),
    "longvideobench": (json_rows, _longvideobench),
    "mlvu": (json_rows, _mlvu),
    "egoschema": (_egoschema_rows, _egoschema),
    "nextqa": (csv_rows, _nextqa),
    "charades": (text_lines, _charades),
}
