"""Turns successive screens of text into passages that hold each line once, with the time that it was up."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby, pairwise
from statistics import median

from agents.ocr.layout import CODE, Row, text_of
from agents.ocr.lines import MANY_LINES
from memory.records import Passage, Span

Screen = tuple[Span, list[Row]]

TYPING_S = 2.0
# Menus, tabs and lists of files: at least so many labels, in blocks whose lines are mostly this short.
LEAST_LABELS, LABEL_CHARS = 6, 20
FIXED_SHARE = 0.75  # the label under the pointer may change
HEADING_HEIGHTS = 1.3


@dataclass(eq=False)
class Stay:
    row: Row
    start_s: float
    end_s: float


def passages_of(screens: Sequence[Screen]) -> list[Passage]:
    """`screens` follow each other without a gap. Lines that come and go together share a passage."""
    if max(sum(len(row.lines) for row in rows) for _, rows in screens) < MANY_LINES:
        return whole_screens([(span, text_of(rows)) for span, rows in screens])
    stays, whole = _stays(screens), Span(screens[0][0].start_s, screens[-1][0].end_s)
    furniture = _furniture([stay for stay in stays if stay.start_s == whole.start_s], whole.end_s)
    together: dict[tuple[float, float], list[Row]] = {}
    for stay in stays:
        if stay not in furniture:
            together.setdefault((stay.start_s, stay.end_s), []).append(stay.row)
    passages = [Passage(*span, "screen", text_of(rows)) for span, rows in together.items()]
    if furniture:  # on one line, so that it is nobody's title and only one passage in a search
        passages.append(
            Passage(whole.start_s, whole.end_s, "screen", " | ".join(s.row.text for s in furniture))
        )
    return sorted(passages, key=lambda passage: passage.start_s)


def whole_screens(screens: Sequence[tuple[Span, str]]) -> list[Passage]:
    """Slides and signs are kept whole, so that each line stays under its title."""
    passages: list[Passage] = []
    for span, text in screens:
        if passages and passages[-1].text == text and passages[-1].end_s == span.start_s:
            passages[-1] = Passage(passages[-1].start_s, span.end_s, "screen", text)
        elif text:
            passages.append(Passage(span.start_s, span.end_s, "screen", text))
    return passages


def _stays(screens: Sequence[Screen]) -> list[Stay]:
    """In the order in which they appear."""
    stays: list[Stay] = []
    shown: list[Stay] = []
    for span, rows in screens:
        before, shown = shown, [Stay(row, span.start_s, span.end_s) for row in rows]
        for old, new in _pairs([_key(stay) for stay in before], [_key(stay) for stay in shown]):
            shown[new] = before[old]
            shown[new].end_s = span.end_s
        fresh = [stay for stay in shown if stay.start_s == span.start_s]
        gone = (stay for stay in before if stay.end_s == span.start_s)
        drafts = {stay for stay in gone if any(_is_draft(stay, later) for later in fresh)}
        stays = [stay for stay in stays if stay not in drafts] + fresh
    return stays


def _key(stay: Stay) -> str:
    return "".join(line.text for line in stay.row.lines).replace(" ", "")


def _pairs(old: list[str], new: list[str]) -> Iterator[tuple[int, int]]:
    """The places of the lines that are in both. Order tells apart those that are alike."""
    blocks = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
    in_order = {block.a + step: block.b + step for block in blocks for step in range(block.size)}
    yield from in_order.items()
    for at, text in enumerate(old):
        if at not in in_order and old.count(text) == new.count(text) == 1:
            yield at, new.index(text)


def _is_draft(stay: Stay, later: Stay) -> bool:
    """A line that was caught while it was being typed. Its last character may be the caret."""
    first, same = stay.row.lines[0], later.row.lines[0]
    in_place = abs(first.left - same.left) + abs(first.middle - same.middle) < first.height / 2
    grew = len(_key(later)) > len(_key(stay)) and _key(later).startswith(_key(stay)[:-1])
    return in_place and grew and stay.end_s - stay.start_s < TYPING_S


def _furniture(first: Sequence[Stay], end_s: float) -> list[Stay]:
    """Among the lines of the first screen, the blocks of labels that stay to the end."""
    if not first:
        return []
    tallest_px = HEADING_HEIGHTS * median(stay.row.lines[0].height for stay in first)
    found = []
    for block in _blocks(first):
        lines = [line for stay in block for line in stay.row.lines]
        is_table = sum(len(stay.row.lines) > 1 for stay in block) > max(1, len(block) / 2)
        is_short = median(len(line.text) for line in lines) <= LABEL_CHARS or _is_menu(block)
        is_code = sum(bool(CODE.search(line.text.replace("_", ""))) for line in lines) > len(lines) / 4
        is_fixed = sum(stay.end_s == end_s for stay in block) >= FIXED_SHARE * len(block)
        if (
            is_fixed
            and is_short
            and not (is_table or is_code)
            and median(n.height for n in lines) <= tallest_px
        ):
            found.append(block)
    # A label alone in a pane of content is one of its headings.
    labelled = {block[0].row.pane for block in found if len(block) > 2}
    stays = [s for b in found if b[0].row.pane in labelled or _is_menu(b) for s in b if s.end_s == end_s]
    return stays if sum(len(stay.row.lines) for stay in stays) >= LEAST_LABELS else []


def _is_menu(block: Sequence[Stay]) -> bool:
    words = [word for stay in block for line in stay.row.lines for word in line.text.split()]
    return len(block) == 1 and len(words) > 3 and all(word.istitle() for word in words)


def _blocks(stays: Sequence[Stay]) -> Iterator[list[Stay]]:
    """Runs of rows in one pane with no wide gap between them."""
    for _, pane in groupby(stays, lambda stay: stay.row.pane):
        ours = list(pane)
        block = ours[:1]
        for above, stay in pairwise(ours):
            if stay.row.lines[0].middle - above.row.lines[0].middle > 2.2 * stay.row.lines[0].height:
                yield block
                block = []
            block.append(stay)
        yield block
