"""The order of a screen's lines, and the passages that successive screens become."""

import numpy as np

from agents.ocr.layout import reading_order, rows_by_pane
from agents.ocr.lines import Line
from agents.ocr.stays import passages_of
from memory.records import Passage, Span
from memory.search.passages import under_title

FILES = ["main.py", "models.py", "views.py", "urls.py", "admin.py", "forms.py"]
CODE = [f"{'    ' * (n % 2)}value_{n} = compute(first, second, {n})" for n in range(60)]


def line(text, left, top, width=None, height=20):
    right = left + (width or 10 * len(text) + 5)
    corners = np.float32([(left, top), (right, top), (right, top + height), (left, top + height)])
    return Line(corners, np.zeros(0), text, 1.0)


def column(texts, left, top=0):
    indents = [len(text) - len(text.lstrip()) for text in texts]
    return [line(text.strip(), left + 10 * indents[n], top + 20 * n) for n, text in enumerate(texts)]


def stored(*codes):
    screens = [rows_by_pane(column(FILES, 0) + column(code, 300)) for code in codes]
    passages = passages_of([(Span(second, second + 1), rows) for second, rows in enumerate(screens)])
    return [(passage.start_s, passage.end_s, passage.text.splitlines()) for passage in passages]


def test_rows_read_downward_and_a_label_stays_with_its_value():
    lines = [line("12", 600, 96), line("x", 0, 200), line("price", 55, 103), line("Unit", 0, 100)]
    assert reading_order([*lines, line("Title", 300, 0)]) == "Title\nUnit price | 12"


def test_panes_are_read_apart_and_code_keeps_its_indents_and_brackets_but_not_its_gutter():
    code = [*CODE[:12], "});"]
    lines = column(FILES, 0) + column([str(n) for n in range(95, 108)], 200) + column(code, 300)
    assert reading_order(lines).splitlines() == [*FILES, *code]


def test_two_columns_of_prose_are_read_in_turn_under_their_title():
    left, right = ([f"Sentence {n} of the {side} column" for n in range(9)] for side in ("left", "right"))
    lines = [line("A title across both", 100, 0, 500), *column(left, 0, 60), *column(right, 400, 60)]
    assert reading_order(lines).splitlines() == ["A title across both", *left, *right]


def test_a_long_numbered_table_keeps_its_rows_and_its_numbers():
    ranks, names = [str(n) for n in range(1, 13)], [f"Team {letter}" for letter in "ABCDEFGHIJKL"]
    expected = [f"{rank} | {name}" for rank, name in zip(ranks, names, strict=True)]
    assert reading_order(column(ranks, 0) + column(names, 200)).splitlines() == expected


def test_a_scrolled_line_is_stored_once_and_furniture_is_one_line():
    assert stored(CODE[:30], CODE[10:40], CODE[10:40]) == [
        (0, 1, CODE[:10]),
        (0, 3, CODE[10:30]),
        (0, 3, [" | ".join(FILES)]),
        (1, 3, CODE[30:40]),
    ]


def test_a_line_is_stored_as_it_stands_after_typing():
    found = stored(*([*CODE[:30], typed] for typed in ("total = s", "total = sum(va", "total = sum(values)")))
    assert [passage for passage in found if "total" in passage[2][-1]] == [(2, 3, ["total = sum(values)"])]


def test_a_slide_that_builds_up_stays_whole():
    slides = [rows_by_pane(column(["Costs", "Steel", "Labour"][:count], 0)) for count in (2, 3, 3)]
    assert passages_of([(Span(n, n + 1), rows) for n, rows in enumerate(slides)]) == [
        Passage(0, 1, "screen", "Costs\nSteel"),
        Passage(1, 3, "screen", "Costs\nSteel\nLabour"),
    ]


def test_speech_goes_under_the_oldest_title_that_is_up():
    texts = [(0, 30, "File | Edit"), (0, 30, "Costs\nSteel"), (5, 9, "Labour\nRent"), (30, 40, "Risks\nRain")]
    screens = [Passage(start_s, end_s, "screen", text) for start_s, end_s, text in texts]
    said = [under_title(Passage(at_s, at_s + 1, "speech", "it"), screens) for at_s in (6, 20, 35, 50)]
    assert said == ["Costs\nit", "Costs\nit", "Risks\nit", "it"]
