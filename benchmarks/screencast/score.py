"""Compares stored screen text with the truth."""

from collections import defaultdict
from difflib import SequenceMatcher

LEAST_STAY_S, LEAST_CHARS = 2.0, 4
NEARLY = 0.9


def score(truth: list[dict], stored: list[dict]) -> dict[str, object]:
    """For each kind, the lines that stay up for 2 s, and the shares found exactly and nearly meanwhile.

    Spaces do not count. `apart` is the share that is nearly all of a stored line, with no other pane's text.
    """
    marks = defaultdict(list)
    for line in truth:
        wanted = _squeezed(line["text"])
        if line["end_s"] - line["start_s"] >= LEAST_STAY_S and len(wanted) >= LEAST_CHARS:
            meanwhile = (r for r in stored if r["start_s"] < line["end_s"] and line["start_s"] < r["end_s"])
            rows = {_squeezed(text) for row in meanwhile for text in row["text"].splitlines()}
            near = [row for row in rows if _holds_nearly(row, wanted)]
            exact = any(wanted in row for row in near)
            marks[line["kind"]].append((exact, bool(near), any(len(row) <= len(wanted) + 2 for row in near)))
    figures: dict[str, object] = {"rows": len(stored), "characters": sum(len(row["text"]) for row in stored)}
    for kind, found in sorted(marks.items()):
        exact, nearly, apart = (round(sum(column) / len(found), 3) for column in zip(*found, strict=True))
        figures[kind] = {"lines": len(found), "exact": exact, "nearly": nearly, "apart": apart}
    return figures


def _holds_nearly(row: str, wanted: str) -> bool:
    if wanted in row:
        return True
    if not any(wanted[at : at + 5] in row for at in range(0, len(wanted) - 4, 2)):
        return False
    blocks = SequenceMatcher(None, wanted, row, autojunk=False).get_matching_blocks()
    return sum(block.size for block in blocks if block.size > 1) >= NEARLY * len(wanted)


def _squeezed(text: str) -> str:
    return "".join(text.split()).translate({0x2018: "'", 0x2019: "'", 0x201C: '"', 0x201D: '"'})
