from fractions import Fraction

import pytest

from motion.probe import probe
from motion.timebase import frame_rate, read_timebase
from tests.clips import solid, tone, write_audio, write_video

NTSC = Fraction(30000, 1001)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
@pytest.mark.parametrize("rate", [NTSC, Fraction(30), Fraction(24000, 1001), Fraction(25, 2)])
def test_the_rate_is_exact_and_sound_adds_no_frames(tmp_path, suffix, rate):
    frames = solid((9, 9, 9), 1, size=(64, 48), fps=40)
    path = write_video(tmp_path / f"a.{suffix}", frames, fps=rate, audio=tone(float(40 / rate) + 0.2))
    timebase = read_timebase(path, probe(path))
    assert (timebase.rate, round(timebase.length_s * rate)) == (rate, 40)
    assert (timebase.channels, timebase.sample_rate_hz, timebase.timecode) == (1, 16000, None)


@pytest.mark.parametrize(
    ("stated", "frame_s", "rate"),
    [
        ([Fraction(1000), None], 0.04, 25),
        ([Fraction(90000), Fraction(2997, 100)], 0.033, NTSC),
        ([Fraction(3001, 100)], 0.0333, 30),
        ([], 4.0, Fraction(1, 4)),
    ],
)
def test_a_stated_rate_counts_only_if_the_frames_bear_it_out(stated, frame_s, rate):
    assert frame_rate(stated, frame_s) == rate


def test_sound_alone_has_no_rate(tmp_path):
    path = write_audio(tmp_path / "a.m4a", tone(1))
    assert read_timebase(path, probe(path)).rate is None
