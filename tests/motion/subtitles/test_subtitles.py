from fractions import Fraction

import av
import pytest
from av.stream import Disposition
from hypothesis import given, settings
from hypothesis import strategies as st

from motion.errors import MediaError
from motion.probe import probe
from motion.subtitles.cues import (
    MAX_SUBTITLE_BYTES,
    Cue,
    Subtitles,
    embedded_subtitles,
    parse_subtitles,
    sidecar,
    to_srt,
    to_vtt,
)
from motion.subtitles.telemetry import is_telemetry
from tests.clips import tone, write_audio

SRT = """1
00:00:01,000 --> 00:00:02,500
Le café coûte
3 €

2
00:00:02,000 --> 00:00:04,000
42

3
01:00:05,250 --> 01:00:06,000
if a <b and c> d & {x} in C:\\new
"""
VTT = """WEBVTT - a title
Kind: captions

STYLE
::cue { color: lime }

opening
00:01.000 --> 00:02.500 align:start position:0%
<c.yellow.big>Le<00:00:01.500><c> café</c></c> <lang fr>coûte</lang>&nbsp;3 €

NOTE said at 00:01.000 and 00:02.000
and never shown

00:02.000 --> 00:04.000
42

last one
01:00:05.250 --> 01:00:06.000
if a &lt;b and c&gt; d &amp; {x} in C:\\new

NOTE the end
"""
ASS = r"""[Script Info]
ScriptType: v4.00+

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Dialogue: 0,0:00:02.00,0:00:04.00,Default,,0,0,0,,{\p1}m 0 0 l 9 9{\p0}42
Comment: 0,0:00:00.00,0:00:04.00,Default,,0,0,0,,never shown
Dialogue: 0,0:00:01.00,0:00:02.50,Default,,0,0,0,,{\an8\pos(1,2)}Le café {\i1}coûte{\i0}\N3\h€
Dialogue: 1,0:00:01.00,0:00:02.50,Glow,,0,0,0,,{\blur3}Le café coûte\N3\h€
"""
SBV = """0:00:01.000,0:00:02.500
Le café coûte
3 €

0:00:02.000,0:00:04.000
42

1:00:05.250,1:00:06.000
if a <b and c> d & {x} in C:\\new
"""
CUES = [
    Cue(1.0, 2.5, "Le café coûte 3 €"),
    Cue(2.0, 4.0, "42"),
    Cue(3605.25, 3606.0, "if a <b and c> d & {x} in C:\\new"),
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-16-le", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", "\r\r\n", " \n"])
@pytest.mark.parametrize(
    ("text", "cues"),
    [(SRT, CUES), (VTT, CUES), (ASS, CUES[:2]), (SBV, CUES)],
    ids=["srt", "vtt", "ass", "sbv"],
)
def test_every_way_of_saving_gives_the_same_cues(text, cues, newline, encoding):
    assert parse_subtitles(text.replace("\n", newline).encode(encoding)) == cues


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("café", '{\\an8}<FONT color="#ff0"><i>café</i></FONT>'),
        ("\n\n", "\n"),
        ("\n", "\n\n"),
        (",", "."),
        (" --> ", "-->"),
        ("coûte\n", "coûte<br>"),
    ],
)
def test_styling_and_loose_layout_change_nothing(old, new):
    assert parse_subtitles(SRT.replace(old, new).encode()) == CUES


def test_a_legacy_encoding_is_named_or_refused_but_never_guessed():
    with pytest.raises(MediaError, match="Save it as UTF-8, or pass its encoding"):
        parse_subtitles(SRT.encode("cp1252"))
    assert parse_subtitles(SRT.encode("cp1252"), "cp1252") == CUES
    assert parse_subtitles(SRT.encode("utf-8-sig"), "cp1252") == CUES


@pytest.mark.parametrize(
    ("data", "encoding", "cause"),
    [
        (b"", None, "no timed text"),
        (b"Just some notes.", None, "no timed text"),
        (SRT.replace("00:00:04,000", "four").encode(), None, "00:00:02,000 --> four"),
        (SBV.replace("0:00:04.000", "four").encode(), None, "0:00:02.000,four.* like 0:01:02.500,"),
        (SRT.encode(), "klingon", "not a text encoding"),
        (SRT.encode(), "base64", "not a text encoding"),
        ("00:01.000 --> 00:02.000\n会議".encode("iso2022_jp"), None, "pass its encoding"),
        (ASS.replace("0:00:02.00", "soon").encode(), None, "malformed"),
    ],
)
def test_a_bad_file_names_its_cause(data, encoding, cause):
    with pytest.raises(MediaError, match=cause):
        parse_subtitles(data, encoding)


def test_an_oversized_file_is_refused():
    with pytest.raises(MediaError, match="over 32 MiB"):
        parse_subtitles(bytes(MAX_SUBTITLE_BYTES + 1))


def test_rolling_captions_say_each_line_once():
    cues = parse_subtitles(
        b"WEBVTT\n\n00:00.000 --> 00:02.000\n \nfirst<00:00:01.000><c> line</c>\n\n"
        b"00:02.000 --> 00:02.010\nfirst line\n \n\n"
        b"00:02.010 --> 00:04.000\nfirst line\nsecond line\n\n"
        b"00:09.000 --> 00:10.000\nsecond line\n"
    )
    assert cues == [Cue(0, 2.01, "first line"), Cue(2.01, 4, "second line"), Cue(9, 10, "second line")]


@pytest.mark.parametrize("space", [" ", "\t", "\u00a0"])
def test_a_speaker_stays_and_a_backward_cue_keeps_its_text(space):
    assert parse_subtitles(f"WEBVTT\n\n00:05.000 --> 00:01.000\n<v{space}Chair>Agreed.</v>".encode()) == [
        Cue(5, 7, "Chair: Agreed.", "Chair")
    ]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.text("aé1 <>&-:{}中", min_size=1).map(str.split).filter(bool), min_size=1),
    st.integers(0, 10**8),
)
def test_exports_read_back(texts, first_ms):
    cues = [
        Cue((first_ms + 2000 * n) / 1000, (first_ms + 2000 * n + 999) / 1000, " ".join(words))
        for n, words in enumerate(texts)
    ]
    assert parse_subtitles(to_vtt(cues).encode()) == cues
    plain = [cue for cue in cues if "-->" not in cue.text]
    assert not plain or parse_subtitles(to_srt(plain).encode()) == plain


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.sampled_from([SRT, VTT, ASS, SBV]), st.integers(0, 400), st.integers(0, 30), st.binary(max_size=4))
def test_a_damaged_file_gives_cues_or_a_media_error(text, at, lost, junk):
    data = text.encode()
    try:
        cues = parse_subtitles(data[:at] + junk + data[at + lost :])
    except MediaError:
        return
    assert all(0 <= cue.start_s < cue.end_s and cue.text for cue in cues)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["Talk [1].de.srt", "Talk [1].en-GB.vtt", "talk [1].SRT"], "talk [1].SRT"),
        (["Talk [1].de.srt", "Talk [1].en-GB.vtt"], "Talk [1].en-GB.vtt"),
        (["Other.srt", "Talk [1].sbv"], "Talk [1].sbv"),
        (["Talk [1].mp4.ass"], "Talk [1].mp4.ass"),
        (["Talk [1].en.forced.srt", "Talk [1].part2.srt", "Talk [1]2.srt", "en.srt", "Talk [1].txt"], None),
    ],
)
def test_sidecar(tmp_path, names, expected):
    for name in names:
        (tmp_path / name).touch()
    assert sidecar(tmp_path / "Talk [1].mp4") == (expected and tmp_path / expected)


def with_tracks(folder, tracks):
    """English sound, and a SubRip track for each (language, forced, payloads), one payload a second."""
    write_audio(folder / "sound.wav", tone(4))
    (folder / "template.srt").write_text(SRT, encoding="utf-8")
    with (
        av.open(folder / "sound.wav") as sound,
        av.open(folder / "template.srt") as template,
        av.open(folder / "tracks.mkv", "w") as output,
    ):
        audio = output.add_stream_from_template(sound.streams[0])
        audio.metadata["language"] = "eng"
        packets = [(audio, packet) for packet in sound.demux() if packet.size]
        for language, forced, payloads in tracks:
            track = output.add_stream_from_template(template.streams[0])
            track.metadata["language"] = language
            track.disposition = (Disposition.forced if forced else Disposition(0)).value
            for second, payload in enumerate(payloads):
                packet = av.Packet(payload)
                packet.pts = packet.dts = second
                packet.duration, packet.time_base = 1, Fraction(1)
                packets.append((track, packet))
        for stream, packet in packets:
            packet.stream = stream
            output.mux(packet)
    return embedded_subtitles(folder / "tracks.mkv", probe(folder / "tracks.mkv"))


def test_the_full_track_in_the_spoken_language_is_chosen(tmp_path):
    tracks = [
        ("eng", True, [b"sign", b"post", b"board"]),
        ("eng", False, [b"sparse"]),
        ("fre", False, [b"un", b"deux", b"trois"]),
        ("eng", False, [b"<i>one</i>", b"a < b"]),
    ]
    assert with_tracks(tmp_path, tracks) == Subtitles([Cue(0, 1, "one"), Cue(1, 2, "a < b")])


@pytest.mark.parametrize("tracks", [[], [("eng", True, [b"sign"])], [("fre", False, [b"caf\xe9 noir"])]])
def test_no_track_is_better_than_a_forced_or_garbled_one(tmp_path, tracks):
    assert not with_tracks(tmp_path, tracks).cues


def test_telemetry_and_garbage_give_way_to_a_translation(tmp_path):
    tracks = [
        ("eng", False, [b"F/2.8, SS 500, ISO %d, H 3%d.0m" % (100 * n, n) for n in range(4)]),
        ("eng", False, [b"\xb5\x62\xff"] * 4),
        ("fre", False, [b"un"]),
    ]
    assert with_tracks(tmp_path, tracks) == Subtitles([Cue(0, 1, "un")], translated=True)


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("FrameCnt: {n}, DiffTime: 33ms [iso: 100] [color_md: default] [latitude: 5{n}.1]", True),
        ("$GPRMC,12351{n},A,4807.038,N,01131.000,E,022.4,084.4,230394,003.1,W*6A", True),
        ("4{n} km/h 21:30:0{n} High Street", True),
        ("2026-06-14 21:30:0{n}", True),
        ("Line {n}.", False),
        ("And so we come to verse {n} of chapter 12, which you all know.", False),
    ],
)
def test_telemetry_is_a_form_filled_with_numbers(pattern, expected):
    assert is_telemetry([pattern.format(n=n) for n in range(6)]) == expected


def test_talk_about_figures_is_not_telemetry():
    assert not is_telemetry(
        ["Take 12 from 40.", "That leaves 28, not 32.", "Half of 28 is 14.", "So 14 and 3."]
    )


def test_a_line_break_of_sbv_is_no_word():
    (cue,) = parse_subtitles(b"0:00:01.000,0:00:02.000\nAt six.[br]Bring rope.\n")
    assert cue.text == "At six. Bring rope."
