"""Puts the lines of a screen in order: pane by pane, and in each pane row by row."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, groupby, pairwise
from statistics import median

import numpy as np

from agents.ocr.lines import MANY_LINES, Line

COLUMN_GAP_HEIGHTS = 2
# Two panes have at least these many lines, and only a few, such as a title and a status bar, span both.
LEAST_IN_PANE, LEAST_IN_MAIN_PANE, SPANNING = 3, 8, 3
# Columns are a table if this share of their lines are level, unless both hold lines as long as prose.
TABLE_SHARE, PROSE_CHARS = 0.7, 25
LEAST_NUMBERED = 8
CODE, CODE_SHARE = re.compile(r"[=_{}]|\w[(\[]|;$"), 0.25


@dataclass(frozen=True)
class Row:
    """The lines at one height in a pane, from the left."""

    lines: Sequence[Line]
    pane: int = 0
    is_code: bool = False

    @property
    def text(self) -> str:
        text = self.lines[0].text
        for before, line in pairwise(self.lines):
            is_far = line.left - before.right > COLUMN_GAP_HEIGHTS * before.height
            text += (("  " if self.is_code else " | ") if is_far else " ") + line.text
        return text


def reading_order(lines: Sequence[Line]) -> str:
    return text_of(rows_by_pane(lines))


def rows_by_pane(lines: Sequence[Line]) -> list[Row]:
    """Lines at one height share a row, so that a table's label stays with its value."""
    rows = []
    for number, pane in enumerate(_panes(_without_line_numbers(lines))):
        is_code = _is_code([line.text for line in pane])
        kept = [line for line in pane if line.is_legible or (is_code and line.is_symbols)]
        found = (Row(level, number, is_code) for level in _levels(kept))
        rows += [row for row in found if len(row.text) > 1 or not row.text.isalpha()]
    return rows


def text_of(rows: Sequence[Row]) -> str:
    return "\n".join(
        text
        for _, pane in groupby(rows, lambda row: (row.pane, row.is_code))
        for text in _indented(list(pane))
    )


def _indented(rows: Sequence[Row]) -> list[str]:
    """Code is set in from its leftmost line."""
    if not rows[0].is_code:
        return [row.text for row in rows]
    firsts = [row.lines[0] for row in rows]
    pitch_px, margin_px = _pitch_px(max(firsts, key=lambda line: len(line.text))), min(f.left for f in firsts)
    return [" " * round((row.lines[0].left - margin_px) / pitch_px) + row.text for row in rows]


def _pitch_px(line: Line) -> float:
    """The width of a character. The box has about half of one to spare."""
    return line.box[2] / (len(line.text) + 0.5)


def _is_code(texts: Sequence[str]) -> bool:
    return sum(bool(CODE.search(text)) for text in texts) >= max(LEAST_IN_PANE, CODE_SHARE * len(texts))


def _levels(lines: Sequence[Line]) -> list[list[Line]]:
    levels: list[list[Line]] = []
    for line in sorted(lines, key=lambda line: line.middle):
        if levels and _are_level(line, levels[-1][0]):
            levels[-1].append(line)
        else:
            levels.append([line])
    return [sorted(level, key=lambda line: line.left) for level in levels]


def _are_level(a: Line, b: Line) -> bool:
    return abs(a.middle - b.middle) < min(a.height, b.height) / 2


def _panes(lines: Sequence[Line]) -> Iterator[Sequence[Line]]:
    """Cut at the clearest upright gap that is not a table's, and then cut each side again."""
    cuts = []
    lefts, rights = np.array([(line.left, line.right - line.height / 4) for line in lines]).reshape(-1, 2).T
    for x in np.unique(lefts):
        before, after = (lefts < x) & (rights <= x), lefts >= x
        fewer, more = sorted([before.sum(), after.sum()])
        spanning = len(lines) - fewer - more
        if spanning <= SPANNING and fewer >= LEAST_IN_PANE * max(1, spanning) and more >= LEAST_IN_MAIN_PANE:
            cuts.append(((spanning, -x), list(compress(lines, before)), list(compress(lines, after))))
    for _, left, right in sorted(cuts, key=lambda cut: cut[0]):
        if not _is_table(left, right):
            yield from _panes([line for line in lines if line not in right])
            yield from _panes(right)
            return
    yield lines


def _is_table(left: Sequence[Line], right: Sequence[Line]) -> bool:
    if min(median(len(line.text) for line in side) for side in (left, right)) >= PROSE_CHARS:
        return False
    apart_px = np.abs(np.subtract.outer([line.middle for line in left], [line.middle for line in right]))
    level = apart_px < median(line.height for line in left) / 4
    return bool(min(level.any(axis=0).mean(), level.any(axis=1).mean()) >= TABLE_SHARE)


def _without_line_numbers(lines: Sequence[Line]) -> list[Line]:
    """A column that counts upward beside code is an editor's gutter. The detector may join it to the code."""
    numbered = {line: found[0] for line in lines if (found := re.match(r"\d{1,6}(?!\d) ?", line.text))}
    gutter: set[Line] = set()
    unplaced = sorted(numbered, key=lambda line: line.left)
    while unplaced:
        column = [line for line in unplaced if line.left - unplaced[0].left < 1.2 * unplaced[0].height]
        unplaced, column = unplaced[len(column) :], sorted(column, key=lambda line: line.middle)
        counting = sum(int(numbered[b]) - int(numbered[a]) == 1 for a, b in pairwise(column))
        if counting >= max(LEAST_NUMBERED, len(column) / 2):
            code = sum(bool(CODE.search(line.text)) for line in lines if line.left >= column[0].left)
            if code >= counting / 10 or (counting >= MANY_LINES and int(numbered[column[0]]) > 1):
                gutter.update(column)
    kept = (_after(line, len(numbered[line])) if line in gutter else line for line in lines)
    return [line for line in kept if line.text]


def _after(line: Line, chars: int) -> Line:
    left = line.left + max(chars, len(line.text[:chars].strip()) + 1) * _pitch_px(line)
    return replace(
        line, corners=np.maximum(line.corners, np.array([left, 0], np.float32)), text=line.text[chars:]
    )
