"""The containers that annotations come in. Each gives its rows, with the place to name in an error."""

import csv
import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from services.evaluation.question import EvaluationError

Records = Iterator[tuple[str, Any]]


class BadRowError(ValueError):
    """Is given in place of a row that cannot be read, so that the rows after it still are."""


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise EvaluationError(f"{path} is not UTF-8 text; check --format, or save it as UTF-8.") from None


def parse_json(text: str, path: Path) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise EvaluationError(
            f"{path}, line {error.lineno}: not valid JSON ({error.msg}); correct it or check --format."
        ) from None


def text_lines(path: Path) -> Records:
    # Not splitlines(), which also breaks at separators that JSON allows inside a string.
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line.strip():
            yield f"line {number}", line


def json_rows(path: Path) -> Records:
    """Rows of a Parquet file, a JSON array or JSON Lines: publishers offer the same rows in each."""
    if path.suffix.lower() == ".parquet":
        rows = _parquet(path)
    elif (text := read_text(path)).lstrip().startswith("["):
        rows = parse_json(text, path)
    else:
        for place, line in text_lines(path):
            try:
                yield place, json.loads(line)
            except json.JSONDecodeError as error:
                yield place, BadRowError(f"not valid JSON ({error.msg})")
        return
    for number, row in enumerate(rows, 1):
        yield f"row {number}", row


def _parquet(path: Path) -> Any:
    import pyarrow.parquet

    try:
        return pyarrow.parquet.read_table(path).to_pylist()
    except pyarrow.ArrowException as error:
        raise EvaluationError(f"{path} is not readable as Parquet; download it again. ({error})") from None


def csv_rows(path: Path) -> Records:
    text = read_text(path)
    delimiter = max(",;\t", key=text.lstrip().partition("\n")[0].count)  # spreadsheets save all three
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    rows = ([cell.strip() for cell in row] for row in reader if "".join(row).strip())
    try:
        header = [name.lower() for name in next(rows, [])]
        for row in rows:
            place = f"line {reader.line_num}"
            if len(row) == len(header):
                yield place, dict(zip(header, row, strict=True))
            else:
                yield place, BadRowError(f"{len(row)} cells under a header of {len(header)}")
    except csv.Error as error:
        raise EvaluationError(
            f"{path}, line {reader.line_num}: {error}; put the header first and quote any cell with a comma."
        ) from None
