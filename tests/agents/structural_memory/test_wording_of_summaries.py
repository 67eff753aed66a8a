import pytest

from agents.structural_memory.captions import agreed
from agents.structural_memory.checking import checked_text, checked_title
from agents.structural_memory.sentences import sentences_of, split
from agents.structural_memory.titles import key_phrases, title_of_all
from memory.records import Passage
from tests.fakes import WordEmbedder


@pytest.mark.parametrize(
    ("captions", "kept"),
    [
        (["A woman is riding a brown horse on a beach."] * 2, "A woman is riding a brown horse."),
        (["A man is kneeling on the floor.", "A woman is lying on the floor."], "A person is on the floor."),
        (["The image shows a red van in a yard.", "An old van is in a yard."], "A van is in a yard."),
        (["A cat is eating a fish.", "A cat is chasing a ball."], "A cat."),
        (["A tower in Paris.", "A tower in Paris."], "A tower."),
        (["A boy is holding a tennis", "A boy is holding a tennis"], "A boy."),
        (["A whale is in the ocean.", "A rabbit is in a cave."], None),
        (["A dog is on a sofa."], None),
    ],
)
def test_only_what_two_captions_say_is_kept(captions, kept):
    sight = agreed(captions, most=2)
    assert (sight and " ".join(sight.sentences)) == kept


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        ("This section explains how Ada's engine works.", "Explains how Ada's engine works."),
        ("It has 4,200 parts. It was built in 1840.", "It has 4,200 parts."),
        ("Babbage built it. The page is in HTML. Gears turn.", "Gears turn."),
        ("Gears turn. The engine is made of", "Gears turn."),
        ("Die Maschine hat viele Zahnräder.", "Die Maschine hat viele Zahnräder."),
    ],
)
def test_a_summary_keeps_no_preamble_and_no_name_or_figure_of_its_own(written, kept):
    assert checked_text(written, ["Ada said that the engine has 4200 parts."]) == kept


@pytest.mark.parametrize("title", ["A rabbit and", "a long title " * 6, "Rabbits of Peru", "**"])
def test_a_title_is_refused_and_never_cut(title):
    assert checked_title(title, ["A rabbit."]) == ""


def test_a_title_of_many_ends_on_a_whole_one():
    titles = ["The first voyage", "The long winter", "The way home across the ice"]
    assert title_of_all(titles) == "The first voyage, the long winter and more"
    assert title_of_all(titles[:2]) == "The first voyage and the long winter"


def test_sentences_end_in_any_script_but_not_at_an_abbreviation():
    assert split("Dr. Lee paid 3.5 euros. Why?") == ["Dr. Lee paid 3.5 euros.", "Why?"]
    assert split("今日は晴れです。明日は雨です。") == ["今日は晴れです。", "明日は雨です。"]


@pytest.mark.parametrize("said", ["Hoy hablamos de la energía solar en los pueblos.", "今日は晴れです。"])
def test_a_title_in_another_language_is_made_of_its_words(said):
    cues, embedder = [Passage(0, 5, "speech", said)], WordEmbedder()
    title = key_phrases(sentences_of(cues, cues, embedder.embed([said])), embedder)
    assert title and title.lower() in said.lower()
