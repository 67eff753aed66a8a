"""Algorithm 1 against cases worked by hand. Events of 80 s split into ones of 40 s, then of 20 s."""

import asyncio

from hypothesis import given, settings
from hypothesis import strategies as st

from agents.llm.prompt import Prompt
from agents.strategies.zoomv import Spotlight, hierarchical_search, sub_events
from memory.files.frames import Frame
from memory.records import Span


def search(confidences, *, delta_s=20, most=1000):
    """Returns the best event, its confidence, and the events reflected on in order. Others score 0.1."""
    visited = []

    async def reflect(event):
        if len(visited) == most:
            return None
        visited.append((event.start_s, event.end_s))
        return Spotlight([event], confidences.get(visited[-1], 0.1))

    best = asyncio.run(hierarchical_search(Span(0, 80), reflect, epsilon=0.8, delta_s=delta_s))
    return (best.windows[0].start_s, best.windows[0].end_s), best.confidence, visited


def test_a_confident_root_stops_the_search():
    assert search({(0, 80): 0.8}) == ((0, 80), 0.8, [(0, 80)])


def test_the_best_child_is_split_first():
    best, confidence, visited = search({(0, 80): 0.3, (40, 80): 0.6, (50, 70): 0.9})
    assert (best, confidence) == ((50, 70), 0.9)
    assert visited == [(0, 80), (0, 40), (20, 60), (40, 80), (40, 60), (50, 70), (60, 80)]


def test_it_backtracks_when_children_disappoint():
    best, _, visited = search({(0, 40): 0.7, (40, 80): 0.5, (60, 80): 0.85})
    assert best == (60, 80)
    assert visited[4:] == [(0, 20), (10, 30), (20, 40), (40, 60), (50, 70), (60, 80)]


def test_without_a_confident_event_the_best_of_all_is_kept():
    best, confidence, visited = search({(20, 60): 0.6, (0, 20): 0.4})
    assert (best, confidence) == ((20, 60), 0.6)
    assert len(visited) == 1 + 3 + 9  # events of 10 s are below delta


def test_a_later_event_wins_a_tie():
    assert search({(0, 80): 0.5, (20, 60): 0.5}, delta_s=40)[0] == (20, 60)


def test_a_spent_budget_leaves_the_best_so_far():
    assert search({(20, 60): 0.6, (30, 50): 0.99}, most=4)[:2] == ((20, 60), 0.6)


@settings(derandomize=True, max_examples=50)
@given(st.floats(0, 1e4), st.floats(1, 1e4))
def test_three_equal_children_overlap_and_cover_their_parent(start_s, length_s):
    first, middle, last = sub_events(event := Span(start_s, start_s + length_s))
    assert first.start_s == event.start_s
    assert abs(last.end_s - event.end_s) < 1e-6
    assert first.overlaps(middle)
    assert middle.overlaps(last)
    assert all(abs(child.length_s - length_s / 2) < 1e-6 for child in (first, middle, last))


def test_each_frame_is_followed_by_its_rounded_padded_time():
    frames = [Frame(time_s, b"jpeg") for time_s in (0.0, 3.33, 6.67, 10.0)]
    (message,) = Prompt("global/ground", {"question": "?"}, frames, stamp_digits=2).messages()
    assert [part["type"] for part in message["content"][:-1]] == ["image_url", "text"] * 4
    assert [part["text"].strip() for part in message["content"][1:-1:2]] == ["00", "03", "07", "10"]
