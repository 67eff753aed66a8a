import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.roles.temporalink import grounding_prompt, read_windows, write_windows
from memory.files.frames import Frame
from memory.records import Span


def frames_of(span, count=8):
    return [Frame(time_s, b"") for time_s in span.spaced_times(count)]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.floats(0, 10_000), st.floats(16, 10_000), st.floats(0, 0.8), st.floats(0.001, 0.2))
def test_a_label_copies_shown_stamps_and_reads_back_near_the_truth(start_s, length_s, at, share):
    within = Span(start_s, start_s + length_s)
    truth = Span(start_s + at * length_s, start_s + (at + share) * length_s)
    frames = frames_of(within)
    parts = grounding_prompt("a dog", frames, within).messages()[0]["content"]
    label = write_windows([truth], frames, within)
    assert set(label.split("-")) <= {part["text"].strip() for part in parts if part["type"] == "text"}
    (window,) = read_windows(label, frames, within)
    assert abs(window.start_s - truth.start_s) <= length_s / 8 + 0.5
    assert abs(window.end_s - truth.end_s) <= length_s / 8 + 0.5


@pytest.mark.parametrize("text", ["A dog runs.", "35-15", "70-900", "12", "9" * 5000 + "-" + "9" * 5000])
def test_what_is_no_window_is_left_out(text):
    assert read_windows(text, frames_of(Span(100, 180)), Span(100, 180)) == []


def test_windows_count_from_the_start_of_the_stretch():
    within = Span(100, 180)
    assert read_windows("15-25, 75-75, 15-25", frames_of(within), within) == [Span(110, 130), Span(170, 180)]
