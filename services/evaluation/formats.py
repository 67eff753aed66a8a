"""Readers of annotation files. Each turns one of the publisher's rows into rows of our own format."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from pydantic import ValidationError

from services.evaluation.question import EvaluationError, Question
from services.evaluation.records import Records, csv_rows, json_rows, parse_json, read_text, text_lines

Row = dict[str, Any]

_OPTION_LABEL = r"^\s*\(?{letter}[.):]\s*"
_CLOCK = r"\d+(?::\d+){1,2}"


def read_questions(path: Path, format_name: str) -> list[Question]:
    """Every question of the file. One bad row stops the reading, since a score needs all of them."""
    records, convert = FORMATS[format_name]
    questions: dict[str, Question] = {}
    for place, record in records(path):
        try:
            for row in convert(record):
                question = Question.model_validate({"id": len(questions) + 1, **row})
                if questions.setdefault(question.id, question) is not question:
                    raise ValueError(f"the id {question.id!r} is used twice")
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            other = "eval's --format" if format_name == "gopzoom" else f"--format (now {format_name})"
            raise EvaluationError(
                f"{path}, {place}: {_cause(error)}. Correct it, or check {other}."
            ) from None
    if not questions:
        raise EvaluationError(f"{path} holds no questions; name the data set's annotation file.")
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


def _gopzoom(row: Row) -> Iterator[Row]:
    yield row


def _lvbench(video: Row) -> Iterator[Row]:
    for row in video["qa"]:
        yield {
            "id": row["uid"],
            "video": video["key"],
            **_split_options(row["question"]),
            "answer": row["answer"],
            "windows": _clock_windows(row.get("time_reference") or ""),
            "kind": row["question_type"],
        }


def _motionbench(video: Row) -> Iterator[Row]:
    for row in video["qa"]:
        yield {
            "id": row["uid"],
            "video": video["video_path"],
            **_split_options(row["question"]),
            "answer": None if row["answer"] == "NA" else row["answer"],
            "kind": video["question_type"],
        }


def _videomme(record: Row) -> Iterator[Row]:
    """The Parquet file has a row a question; the authors' JSON nests the questions under each video."""
    for row in record.get("questions", [record]):
        labelled = zip(ascii_uppercase, row["options"], strict=False)
        yield {
            "id": row["question_id"],
            "video": record.get("videoID") or record["video_id"],
            "question": row["question"],
            "options": [re.sub(_OPTION_LABEL.format(letter=letter), "", text) for letter, text in labelled],
            "answer": row["answer"],
            "kind": [row["task_type"], record["duration"]],
        }


def _longvideobench(row: Row) -> Iterator[Row]:
    yield {
        "id": row["id"],
        "video": row["video_path"],
        "question": row["question"],
        "options": row["candidates"],
        "answer": _letter(row.get("correct_choice")),
        "kind": [row["question_category"], f"up to {row['duration_group']} s"],
    }


def _mlvu(row: Row) -> Iterator[Row]:
    """Rows without candidates hold a model essay, which only a judge could score."""
    options, answer = row.get("candidates"), None
    if options and "answer" in row:
        if row["answer"] not in options:
            raise ValueError(f"the answer {row['answer']!r} is not among the candidates")
        answer = [_letter(index) for index, text in enumerate(options) if text == row["answer"]]
    yield {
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
        yield place, (row, answers)


def _egoschema(record: tuple[Row, Row]) -> Iterator[Row]:
    row, answers = record
    yield {
        "id": row["q_uid"],
        "video": row["q_uid"],
        "question": row["question"],
        "options": [row[f"option {index}"] for index in range(5)],
        "answer": _letter(answers.get(row["q_uid"])),
    }


def _nextqa(row: Row) -> Iterator[Row]:
    yield {
        "id": f"{row['video']}_{row['qid']}",
        "video": row["video"],
        "question": row["question"],
        "options": [row[f"a{index}"] for index in range(5)],
        "answer": _letter(row["answer"]),
        "kind": row["type"],
    }


def _charades(line: str) -> Iterator[Row]:
    match = re.fullmatch(r"\s*(\S+)\s+(\S+)\s+(\S+)\s*##\s*(\S.*?)\s*", line)
    if not match:
        raise ValueError("the line is not 'VIDEO START END##sentence'")
    video, start, end, sentence = match.groups()
    yield {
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


FORMATS: dict[str, tuple[Callable[[Path], Records], Callable[[Any], Iterator[Row]]]] = {
    "gopzoom": (json_rows, _gopzoom),
    "lvbench": (json_rows, _lvbench),
    "videomme": (json_rows, _videomme),
    "motionbench": (json_rows, _motionbench),
    "longvideobench": (json_rows, _longvideobench),
    "mlvu": (json_rows, _mlvu),
    "egoschema": (_egoschema_rows, _egoschema),
    "nextqa": (csv_rows, _nextqa),
    "charades": (text_lines, _charades),
}
