"""Text stays text, whatever opens it."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from services.exports.text import cell, fenced, inline, one_line, printable, stem

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
MARKS = st.text("\\`*_[]()<>&#|~!-+=.:;1a \t\n\r\u2028\x00", max_size=30)


@given(MARKS)
@example("1. <b>x</b> ![a](b) &amp; <http://a.b>")
@example("---")
def test_inline_text_renders_as_itself(text):
    tokens = MARKDOWN.parse(inline(text))
    shown = [(child.type, child.content) for token in tokens for child in token.children or []]
    assert {token.type for token in tokens} <= {"paragraph_open", "inline", "paragraph_close"}
    assert shown == ([("text", one_line(text))] if one_line(text) else [])


@given(MARKS)
@example("```\n# out\n````")
def test_fenced_text_cannot_leave_its_block(text):
    assert [(t.type, t.content) for t in MARKDOWN.parse(fenced(text))] == [("fence", f"{printable(text)}\n")]


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("=1+1", "'=1+1"),
        ("\t@SUM(A1)", "'@SUM(A1)"),
        ("- Hello.\n- Hi.", "'- Hello. - Hi."),
        ("a;+1", "a;'+1"),
        ("2 - 1 = 1; true", "2 - 1 = 1; true"),
    ],
)
def test_no_cell_is_a_formula(text, written):
    assert cell(text) == written


def test_a_download_has_a_name_that_can_be_saved():
    assert stem('../a:"b"\r\nc') == "_a__b_ c"
    assert stem("..") == "export"
    assert len(stem("語" * 255).encode()) == 198
