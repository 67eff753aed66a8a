import pytest

from motion.subtitles.cues import Cue, parse_subtitles, to_vtt
from tests.gateway import srt

ASS = """[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Dialogue: 0,0:00:01.00,0:00:02.00,Default,Ann,0,0,0,,Yes.
Dialogue: 0,0:00:02.00,0:00:03.00,Default,Bo,0,0,0,,Yes.
Dialogue: 0,0:00:04.00,0:00:05.00,Default,,0,0,0,,Good.
"""


def said(data):
    return [(cue.speaker, cue.text) for cue in parse_subtitles(data)]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("<v.loud R&amp;D  lead>Agreed.</v>", [("R&D lead", "R&D lead: Agreed.")]),
        ("<i><v Ann>One\ntwo</v></i>", [("Ann", "Ann: One two")]),
        ("<v Ann>Ready?</v>\n<v Bo>Yes.</v>", [("Ann", "Ann: Ready?"), ("Bo", "Bo: Yes.")]),
        ("- <v Ann>Ready?\n- <v Bo>Yes.", [("Ann", "Ann: Ready?"), ("Bo", "Bo: Yes.")]),
        ("[door opens]\n<v Ann>Hello.", [(None, "[door opens]"), ("Ann", "Ann: Hello.")]),
    ],
)
def test_voice_tags_name_the_speaker_and_stay_in_the_text(body, expected):
    assert said(f"WEBVTT\n\n00:01.000 --> 00:03.000\n{body}\n".encode()) == expected


def test_an_ass_event_names_its_speaker_and_an_echo_by_another_is_kept():
    assert said(ASS.encode()) == [("Ann", "Yes."), ("Bo", "Yes."), (None, "Good.")]


@pytest.mark.parametrize(
    ("texts", "names"),
    [
        (
            ["Ann Lee: Hello.", "王芳: 你好", "Ann Lee: Note: late.", "[laughs]"],
            ["Ann Lee", "王芳", "Ann Lee", None],
        ),
        (["Note: it is hot.", "Stir it.", "Note: it is cold.", "Serve it."], [None] * 4),
        (["Step 1: stir.", "Step 2: bake.", "Step 3: serve."], [None] * 3),
        (["At 10:30 we met.", "At 10:45 we left."], [None] * 2),
    ],
)
def test_labels_are_names_only_where_they_recur_before_most_cues(texts, names):
    data = srt(*((2 * n, 2 * n + 1, text) for n, text in enumerate(texts)))
    assert said(data) == list(zip(names, texts, strict=True))


def test_speakers_come_back_from_an_exported_file():
    cues = [
        Cue(0, 1, "Hello.", "A <b> & c"),
        Cue(2, 3, "Bo: Hi.", "Bo"),
        Cue(4, 5, "Hm."),
        Cue(6, 7, "Bo: So.", "Bo"),
    ]
    assert [name for name, _ in said(to_vtt(cues).encode())] == ["A <b> & c", "Bo", None, "Bo"]
    assert "<v" not in to_vtt(cues[:1])
