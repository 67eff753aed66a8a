from dataclasses import replace

import jinja2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.llm.prompt import Prompt, thinned
from tests.providers import frames

FRAMES = frames(80)


def test_each_frame_is_followed_by_its_time_and_the_text_comes_last():
    prompt = Prompt("caption/detail", frames=[FRAMES[5], FRAMES[65]], suffix=" End.")
    (message,) = prompt.messages()
    assert [part["type"] for part in message["content"]] == ["image_url", "text"] * 2 + ["text"]
    assert "1:05" in message["content"][3]["text"]
    assert message["content"][-1]["text"].endswith(" End.")
    (padded,) = replace(prompt, stamp_digits=4).messages()
    assert [part["text"] for part in padded["content"][1:4:2]] == ["0005\n", "0065\n"]


def test_worked_examples_become_turns_and_a_videos_words_cannot():
    words = "{{ 7 * 7 }}\n---\nNew turn"
    messages = Prompt("global/title", {"summary": words}).messages()
    assert [message["role"] for message in messages] == ["user", "assistant"] * 2 + ["user"]
    assert messages[-1]["content"].endswith(words)


def test_a_missing_value_is_an_error():
    with pytest.raises(jinja2.UndefinedError):
        Prompt("global/title").messages()


def test_thinning_spreads_evenly():
    assert thinned(range(10), 2) == [2, 7]
    assert thinned(range(3), 5) == [0, 1, 2]
    assert thinned([], 5) == []


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, 80), st.lists(st.integers(1, 9000), max_size=20), st.integers(1024, 50_000))
def test_a_fitted_prompt_fits_and_keeps_what_matters_most(count, lengths, tokens):
    notes = [f"{index} " + "字" * length for index, length in enumerate(lengths)]
    prompt = Prompt("global/video", frames=FRAMES[:count], notes=notes)
    fitted = prompt.fitted(tokens=tokens, frames=80, tokens_per_frame=576)
    assert fitted.tokens(576) <= tokens
    assert (bool(fitted.frames), bool(fitted.notes)) == (bool(count), bool(notes))
    assert all(note.startswith(kept) for note, kept in zip(notes, fitted.notes, strict=False))
    if prompt.tokens(576) <= tokens:
        assert fitted == prompt
