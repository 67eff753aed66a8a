import av
import numpy as np
import pytest
from av.stream import Disposition

from motion.decoding.audio import SAMPLE_RATE, quiet_point, read_audio
from motion.probe import probe
from tests.clips import make_clip, tone, write_audio
from tests.motion.streams import join

FORMATS = [
    ("mp4", "aac", 44_100, "stereo"),
    ("mkv", "ac3", 48_000, "5.1"),
    ("webm", "libopus", 48_000, "stereo"),
    ("ts", "mp2", 48_000, "stereo"),
    ("mp3", "libmp3lame", 22_050, "mono"),
    ("wav", "pcm_s16le", 8_000, "stereo"),
]


def record(path, codec, rate, layout, loud, seconds, stored=lambda second: True, picture=False):
    """A tone that sounds while `loud(times)`. Seconds that are not `stored` are absent from the file."""
    with av.open(path, "w") as output:
        audio = output.add_stream(codec, rate, layout=layout)
        video = output.add_stream("mpeg4", 1, width=32, height=32) if picture else None
        for second in range(seconds):
            if video:
                output.mux(video.encode(av.VideoFrame(32, 32, "yuv420p")))
            if stored(second):
                times = second + np.arange(rate) / rate
                wave = (0.4 * np.sin(2 * np.pi * 440 * times) * loud(times)).astype(np.float32)
                planes = np.tile(wave, (av.AudioLayout(layout).nb_channels, 1))
                frame = av.AudioFrame.from_ndarray(planes, "fltp", layout)
                frame.sample_rate, frame.pts = rate, second * rate
                output.mux(audio.encode(frame))
        for stream in output.streams:
            output.mux(stream.encode(None))
    return probe(path)


def loud_seconds(samples):
    return [n for n, second in enumerate(samples.reshape(-1, SAMPLE_RATE)) if second.std() > 0.15]


@pytest.mark.parametrize(("suffix", "codec", "rate", "layout"), FORMATS)
def test_a_sound_is_at_its_time_wherever_reading_starts(tmp_path, suffix, codec, rate, layout):
    path = tmp_path / f"beep.{suffix}"
    info = record(path, codec, rate, layout, lambda t: (t >= 5) & (t < 6), 8)
    for start_s in (0, 4.5):
        (samples,) = read_audio(path, info, start_s, 10)
        assert samples.dtype == np.float32 and len(samples) == (10 - start_s) * SAMPLE_RATE
        heard_s = start_s + np.flatnonzero(abs(samples) > 0.1)[[0, -1]] / SAMPLE_RATE
        assert heard_s == pytest.approx([5, 6], abs=0.06)
        assert samples.max() == pytest.approx(0.4, abs=0.1)


def test_a_late_start_and_a_gap_are_silence(tmp_path):
    path = tmp_path / "gaps.mkv"
    info = record(path, "pcm_s16le", 8000, "mono", np.ones_like, 7, lambda s: s in (2, 3, 5), picture=True)
    assert loud_seconds(read_audio(path, info, 0, 7)) == [2, 3, 5]
    assert loud_seconds(read_audio(path, info, 4, 7)) == [1]


def test_sound_after_damage_keeps_its_time(tmp_path):
    path = tmp_path / "damaged.mp4"
    info = record(path, "aac", 44_100, "mono", lambda t: t < 9, 12)
    data = bytearray(path.read_bytes())
    data[len(data) // 4 : len(data) // 2] = bytes(len(data) // 2 - len(data) // 4)
    path.write_bytes(data)
    loud = loud_seconds(read_audio(path, info, 0, 12))
    assert loud[0] == 0 and loud[-1] == 8 and 3 not in loud


def test_joined_recordings_may_change_format(tmp_path):
    record(tmp_path / "a.ts", "mp2", 48_000, "stereo", lambda t: t < 1, 3)
    record(tmp_path / "b.ts", "mp2", 32_000, "mono", lambda t: t >= 2, 3)
    path = tmp_path / "joined.ts"
    path.write_bytes((tmp_path / "a.ts").read_bytes() + (tmp_path / "b.ts").read_bytes())
    assert loud_seconds(read_audio(path, probe(path), 0, 6)) == [0, 5]


def test_a_video_without_sound_is_silent(tmp_path):
    make_clip(path := tmp_path / "mute.mp4", 1)
    assert read_audio(path, probe(path), 0, 1).tolist() == [[0] * SAMPLE_RATE]


def test_a_step_ends_in_a_pause_and_the_ends_stay_put(tmp_path):
    path = tmp_path / "pause.wav"
    info = record(path, "pcm_s16le", 8000, "mono", lambda t: (t < 12) | (t > 12.5), 20)
    assert 12.1 < quiet_point(path, info, 10) < 12.4
    assert [quiet_point(path, info, near_s) for near_s in (0, 300)] == [0, info.duration_s]


def test_sound_keeps_time_with_the_picture_across_joins(tmp_path):
    """Each recording's sound stops 1 s before its picture, which must not pull later sound forward."""
    piece = make_clip(tmp_path / "piece.ts", 4, fps=5, audio=np.concatenate([tone(1), 0 * tone(2)]))
    path = tmp_path / "joined.ts"
    path.write_bytes(piece.read_bytes() * 8)
    info = probe(path)
    assert info.duration_s == pytest.approx(32, abs=0.3)
    assert loud_seconds(read_audio(path, info, 0, 32)) == list(range(0, 32, 4))
    assert loud_seconds(read_audio(path, info, 23, 32)) == [1, 5]


def write_channels(path, layout, channels):
    with av.open(path, "w") as output:
        stream = output.add_stream("pcm_s16le", SAMPLE_RATE, layout=layout)
        frame = av.AudioFrame.from_ndarray(np.array(channels, np.float32), "fltp", layout)
        frame.sample_rate, frame.pts = SAMPLE_RATE, 0
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return read_audio(path, probe(path), 0, len(channels[0]) / SAMPLE_RATE)[0]


def level(samples, hertz):
    """Of a `tone`, as a share of its own."""
    return 2 * abs(np.fft.rfft(samples)[hertz * len(samples) // SAMPLE_RATE]) / len(samples) / 0.3


def test_opposite_phase_survives_beside_louder_sound_that_is_in_phase(tmp_path):
    voice, music = tone(2, 900) / 4, tone(2, 300)
    flipped = np.repeat([1, -1], SAMPLE_RATE)
    mono = write_channels(tmp_path / "a.wav", "stereo", [music + voice, music + flipped * voice])
    for second in mono.reshape(2, -1):
        assert (level(second, 900), level(second, 300)) == pytest.approx((0.25, 1), rel=0.1)


@pytest.mark.parametrize(("layout", "count"), [("stereo", 2), ("4.0", 4), ("5.1", 6), ("7.1", 8)])
def test_a_microphone_on_any_channel_is_heard(tmp_path, layout, count):
    pitches = [500 * (n + 1) for n in range(count - 1)] + [200]
    mono = write_channels(tmp_path / "a.wav", layout, [tone(1, hertz) for hertz in pitches])
    assert all(level(mono, hertz) > 0.2 / count for hertz in pitches)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_every_track_is_read_but_a_marked_dub(tmp_path, name):
    marks = [
        {"language": "und"},
        {"language": "eng", "disposition": Disposition.default},
        {"language": "fra"},
        {"language": "eng"},
    ]
    parts = [(write_audio(tmp_path / f"{n}.m4a", tone(1, 300 * (n + 1))), m) for n, m in enumerate(marks)]
    path = join(tmp_path / name, *parts)
    tracks = read_audio(path, probe(path), 0, 1)
    assert [abs(np.fft.rfft(track)).argmax() for track in tracks] == [600, 300, 1200]
