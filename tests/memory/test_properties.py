"""Invariants of the GOP tree, of terms and of passages."""

import unicodedata
from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from memory.records import Passage, Span
from memory.search.passages import LONG_CHARS, PAUSE_S, split_for_retrieval
from memory.search.terms import LONGEST_TERM, terms_of
from memory.timeline import Timeline
from memory.tree import FINE_S, build_tree, chapter_count
from motion.records import Block

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)
LONGEST_BLOCK_S = 6.0
words = st.text(st.characters(categories=["L", "N"]), min_size=1, max_size=12)
lines = st.lists(words, min_size=1, max_size=8).map(" ".join)


@st.composite
def blocks(draw):
    """With cuts, and with gaps of unreadable video."""
    shapes = st.tuples(st.sampled_from([0] * 9 + [20]), st.floats(0.04, LONGEST_BLOCK_S), st.integers(0, 9))
    found, time_s = [], 0.0
    for gap_s, length_s, die in draw(st.lists(shapes, min_size=draw(st.sampled_from([1, 60])), max_size=150)):
        start_s, time_s = time_s + gap_s, time_s + gap_s + length_s
        found.append(Block(start_s, time_s, die == 9, None, (), 0.0))
    return found


@seeded
@given(blocks())
def test_each_block_lies_in_one_fine_segment_of_one_shot(blocks):
    timeline = Timeline(blocks[-1].end_s, blocks, [])
    assert [block for segment in timeline.segments for block in timeline.blocks_in(segment)] == blocks
    for segment in timeline.segments:
        inside = timeline.blocks_in(segment)
        assert (segment.start_s, segment.end_s) == (inside[0].start_s, inside[-1].end_s)
        assert all(a.end_s == b.start_s and not b.cut for a, b in pairwise(inside))
        assert segment.length_s <= FINE_S + LONGEST_BLOCK_S
        assert segment.within(timeline.shot_at(segment.middle_s)) == Span(segment.start_s, segment.end_s)
    assert 1 <= len(timeline.tree.children) <= chapter_count(blocks[-1].end_s)
    for coarse in timeline.tree.children:
        assert (coarse.start_s, coarse.end_s) == (coarse.children[0].start_s, coarse.children[-1].end_s)


@seeded
@given(st.floats(0.01, 3600))
def test_sound_alone_is_tiled_and_is_one_shot(duration_s):
    fine = list(build_tree([], duration_s).leaves())
    assert [node.start_s for node in fine] + [duration_s] == [0] + [node.end_s for node in fine]
    assert all(0 < node.length_s <= FINE_S + 1 for node in fine)
    assert Timeline(duration_s, [], []).shot_at(0) == Span(0, duration_s)


@seeded
@given(st.text(), st.text())
def test_terms_depend_on_neither_unicode_form_nor_neighbours(text, other):
    terms = terms_of(text)
    assert all(0 < len(term) <= LONGEST_TERM and term.isprintable() for term in terms)
    assert terms_of(unicodedata.normalize("NFD", text)) == terms
    assert terms_of(f"{text} \n {other}") == terms | terms_of(other)


@seeded
@given(st.from_regex(r"[A-Za-z]{1,4}", fullmatch=True), st.integers(0, 9999), st.sampled_from("-./ "))
def test_a_code_is_found_however_it_is_joined_or_cased(letters, number, joint):
    assert terms_of(f"{letters}{joint}{number}") <= terms_of(f"See {letters.swapcase()}-{number}.")
    assert terms_of(f"{letters}{number}") == terms_of(f"{letters}-{number}")


def test_unspaced_scripts_and_grouped_numbers_meet_their_parts():
    assert terms_of("東京") <= terms_of("明日は東京へ行く") and "4200" in terms_of("4,200")


@seeded
@given(st.lists(st.tuples(st.floats(0, 10), st.floats(0.1, 8), lines, st.sampled_from(["", "."]))))
def test_speech_is_regrouped_without_loss_and_never_across_a_pause(shapes):
    cues, time_s = [], 0.0
    for step_s, length_s, text, stop in shapes:
        cues.append(Passage(time_s := time_s + step_s, time_s + length_s, "speech", text + stop))
    passages = split_for_retrieval(cues)
    assert " ".join(passage.text for passage in passages) == " ".join(cue.text for cue in cues)
    rest = iter(cues)
    for passage in passages:
        ours = [next(rest)]
        while " ".join(cue.text for cue in ours) != passage.text:
            ours.append(next(rest))
            assert ours[-1].start_s - max(cue.end_s for cue in ours[:-1]) <= PAUSE_S
        assert (passage.start_s, passage.end_s) == (ours[0].start_s, max(cue.end_s for cue in ours))
        assert len(passage.text) <= LONG_CHARS + len(ours[-1].text)


@seeded
@given(st.lists(lines, min_size=1))
def test_every_line_of_a_screen_is_kept_once_under_its_title(shown):
    parts = [p.text.split("\n") for p in split_for_retrieval([Passage(0, 1, "screen", "\n".join(shown))])]
    assert {part[0] for part in parts} == {shown[0]}
    assert [line for part in parts for line in part[1:]] == shown[1:]
