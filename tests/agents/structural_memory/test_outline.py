from itertools import pairwise

import numpy as np
import pytest

from agents.footage import Footage
from agents.structural_memory.boundaries import Signal, divide
from agents.structural_memory.outline import outline
from memory.records import Passage, Span
from tests.libraries import add, opened

WHOLE = Span(0.0, 600.0)


def chapters(tmp_path, kind, rows):
    with opened(tmp_path) as library:
        video_id = add(library)
        library.store_texts(video_id, WHOLE, kind, [Passage(a, b, kind, text) for a, b, text in rows])
        return outline(Footage(library, library.catalog.get(video_id), WHOLE))[1]


def test_chapters_begin_on_slides_whatever_stays_above_them_or_is_misread(tmp_path):
    shown = [(0, "Step 1"), (40, "Step 2"), (90, "Cooling the loaves"), (130, "Coollng the loaves")]
    shown += [(300, "Storage"), (600, "")]
    rows = [
        (a, b, f"File Edit View\n{heading}\nA first point on {heading}\nA second point on {heading}")
        for (a, heading), (b, _) in pairwise(shown)
    ]
    assert [(part.start_s, part.heading) for part in chapters(tmp_path, "screen", rows)] == [
        (0, "Step 1"),
        (40, "Step 2"),
        (90, "Cooling the loaves"),
        (300, "Storage"),
    ]


@pytest.mark.parametrize("text", ["NO PARKING", "02-14-2024 13:25:55\nCamera 87", "main.dart\nvoid main() {"])
def test_a_sign_a_clock_or_code_is_no_heading(tmp_path, text):
    assert [part.heading for part in chapters(tmp_path, "screen", [(0, 600, text)])] == [""]


def test_chapters_begin_where_the_talk_turns(tmp_path):
    topics = {
        0: "bread dough yeast flour oven",
        100: "river boat oar lock weir",
        450: "star moon comet orbit sun",
    }
    random, rows = np.random.default_rng(0), []
    for start_s in range(0, 600, 10):
        words = topics[max(first for first in topics if first <= start_s)].split()
        others = [f"word{number}" for number in random.integers(1000, size=8)]
        rows.append((start_s, start_s + 9, " ".join([*words, *others]).capitalize() + "."))
    assert [part.start_s for part in chapters(tmp_path, "speech", rows)] == list(topics)


@pytest.mark.parametrize("length_s", [0.04, 6, 25, 600, 86_400])
def test_chapters_tile_any_length_and_are_few_enough(length_s):
    spans = [Span(*pair) for pair in pairwise(np.linspace(0, length_s, 41))]
    signal = Signal(spans, np.eye(40, dtype=np.float32), 2.0)
    found = divide(Span(0, length_s), [signal], [[span.start_s for span in spans]], 5)
    assert len(found) <= 5 and (found[0].start_s, found[-1].end_s) == (0, length_s)
    assert all(before.end_s == after.start_s for before, after in pairwise(found))
    assert len(found) > 1 or length_s < 600
