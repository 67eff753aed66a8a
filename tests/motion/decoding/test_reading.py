import dataclasses
import json
from fractions import Fraction

import av
import numpy as np
import pytest

from motion.chunks import plan_chunks
from motion.clip import write_clip
from motion.errors import MediaError
from motion.estimation.samples import analysis_decoder
from motion.frames import read_frames
from motion.probe import probe
from motion.records import MediaInfo
from motion.times import clock
from tests.clips import make_clip, solid, tone, write_audio, write_video
from tests.motion.measure import analyse, counter, index_of, rgb
from tests.motion.streams import join

GOP = {"preset": "veryfast", "qp": "10", "x264-params": "keyint=30:scenecut=0:b-adapt=0"}
OPEN_GOP = {**GOP, "x264-params": GOP["x264-params"] + ":open-gop=1"}
MPEG = {"bf": "2", "g": "12", "qmax": "2"}
PADDED = dict.fromkeys(("b", "minrate", "maxrate", "bufsize"), "500k")  # so that each frame has a stamp


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        *((f"a.{extension}", {"options": GOP}) for extension in ("mp4", "mkv", "ts", "flv", "avi", "h264")),
        ("open.mp4", {"options": OPEN_GOP}),
        ("open.ts", {"options": OPEN_GOP}),
        ("a.mpg", {"codec": "mpeg2video", "options": {**MPEG, **PADDED}}),
        ("mpeg4.avi", {"codec": "mpeg4", "options": MPEG}),
        ("a.wmv", {"codec": "wmv2", "options": {"qmax": "2"}}),
        ("late.mp4", {"options": GOP, "times_s": 10 + np.arange(1200) / 25}),
        ("fragments.mp4", {"options": GOP, "container_options": {"movflags": "frag_keyframe+empty_moov"}}),
    ],
)
def test_any_time_gives_the_frame_that_a_player_shows(tmp_path, name, encoding):
    path = write_video(tmp_path / name, counter(1200), **encoding).rename(tmp_path / "stored")
    info = MediaInfo(**json.loads(json.dumps(dataclasses.asdict(probe(path)))))
    assert info == probe(path) and info.warnings == []
    assert info.duration_s == pytest.approx(48, abs=0.05)
    indices = [0, 1199, 29, 30, 599, 600, 30, *np.random.default_rng(0).integers(0, 1200, 12)]
    for offset_s in (0, 0.03):
        jpegs = read_frames(path, info, [index / 25 + offset_s for index in indices], max_side=64)
        assert [index_of(jpeg) for jpeg in jpegs] == [index % 400 for index in indices]


@pytest.mark.parametrize(("layers", "skips"), [(0, True), (3, False)])
def test_hevc_is_thinned_to_about_a_step_unless_it_has_temporal_layers(tmp_path, layers, skips):
    settings = f"log-level=none:pools=1:qp=10:b-adapt=0:bframes=3:temporal-layers={layers}"
    options = {"preset": "ultrafast", "x265-params": settings}
    info = probe(
        path := write_video(tmp_path / "a.mp4", counter(60), codec="libx265", options=options, fps=15)
    )
    gaps = np.diff([round(15 * shown.time_s) for shown in analysis_decoder(path, info).frames(0)])
    assert gaps.max() == (2 if skips else 1)
    indices = [1, 22, 23, 37, 59]
    jpegs = read_frames(path, info, [index / 15 for index in indices], max_side=64)
    assert [index_of(jpeg) for jpeg in jpegs] == indices


def test_an_edit_list_hides_the_frames_before_it(tmp_path):
    path = write_video(tmp_path / "a.mp4", counter(50), options=GOP, times_s=(np.arange(50) - 10) / 25)
    info = probe(path)
    assert info.duration_s == pytest.approx(1.6, abs=0.05)
    assert [index_of(jpeg) for jpeg in read_frames(path, info, [0, 1], max_side=64)] == [10, 35]


def test_joined_transport_streams_play_on(tmp_path):
    part = write_video(tmp_path / "a.ts", counter(600), options=GOP).read_bytes()
    (path := tmp_path / "joined").write_bytes(part * 3)
    info = probe(path)
    assert info.duration_s == pytest.approx(72)
    assert [index_of(jpeg) for jpeg in read_frames(path, info, [25, 71], max_side=64)] == [25, 175]


def test_frames_are_upright_in_square_pixels_and_can_be_cropped(tmp_path):
    def configure(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)
        stream.set_display_rotation(-90)

    frame = np.zeros((64, 96, 3), np.uint8)
    frame[:32, :48] = (255, 0, 0)
    path = write_video(tmp_path / "a.mp4", [frame] * 5, configure=configure)
    write_clip(path, probe(path), 0, 1, tmp_path / "clip")
    for video in (path, tmp_path / "clip"):
        info = probe(video)
        assert (info.width, info.height) == (64, 192)
        corner = rgb(read_frames(video, info, [0], max_side=512, box=(0.6, 0, 1, 0.4))[0])
        assert corner.shape == (77, 26, 3) and np.abs(corner - (255, 0, 0)).max() < 12


@pytest.mark.parametrize(("transfer", "signal"), [(16, 0.58), (18, 0.75)])
def test_hdr_reference_white_is_nearly_white(tmp_path, transfer, signal):
    def configure(stream):
        stream.codec_context.color_trc, stream.codec_context.color_primaries = transfer, 9

    frames = solid((round(255 * signal),) * 3, 0.1)
    path = write_video(tmp_path / "a.mp4", frames, pix_fmt="yuv420p10le", configure=configure)
    assert 220 < rgb(read_frames(path, probe(path), [0], max_side=32)[0]).mean() < 245


@pytest.mark.parametrize(
    ("tag", "expected"),
    [("2024-05-06T07:08:09Z", "2024-05-06T07:08:09+00:00"), ("1970-01-01T00:00:05Z", None)],
)
def test_recording_date(tmp_path, tag, expected):
    assert probe(make_clip(tmp_path / "a.mp4", 0.1, metadata={"creation_time": tag})).recorded_at == expected


def test_sound_alone_probes_and_clips_but_has_no_motion(tmp_path):
    info = probe(path := write_audio(tmp_path / "a.m4a", tone(3)))
    assert (info.has_video, info.has_audio, info.width) == (False, True, 0)
    write_clip(path, info, 1, 2, tmp_path / "clip")
    assert probe(tmp_path / "clip").duration_s == pytest.approx(1, abs=0.03)
    with pytest.raises(MediaError, match="no picture"):
        plan_chunks(path, info)


@pytest.mark.parametrize("name", ["a.mp4", "a.ts", "a.mkv"])
def test_a_clip_starts_on_its_frame_with_its_sound_in_step(tmp_path, name):
    sound = tone(4) * (np.arange(64000) >= 40000)  # from 2.5 s
    path, clip = write_video(tmp_path / name, counter(100), options=GOP, audio=sound), tmp_path / "clip"
    write_clip(path, probe(path), 2.0, 3.2, clip)
    info, data = probe(clip), clip.read_bytes()
    assert info.duration_s == pytest.approx(1.2, abs=0.03) and data.index(b"moov") < data.index(b"mdat")
    assert [index_of(jpeg) for jpeg in read_frames(clip, info, [0, 1.19], max_side=64)] == [50, 79]
    with av.open(str(clip)) as container:
        samples = np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
    assert (np.abs(samples) > 0.1).argmax() / 48000 == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("span", [(1, 1), (5, 6), (float("nan"), 1)])
def test_an_empty_clip_is_refused(tmp_path, span):
    path = make_clip(tmp_path / "a.mp4", 0.2)
    with pytest.raises(MediaError, match="range"):
        write_clip(path, probe(path), *span, tmp_path / "clip")


@pytest.mark.parametrize("name", ["a.mp4", "a.mp3", "stored"])
@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"plain text\n" * 99,
        np.random.default_rng(0).bytes(50_000),
        b"ffconcat version 1.0\nfile b.mp4\n",
    ],
    ids=len,
)
def test_non_media_is_refused_without_naming_the_path(tmp_path, name, content):
    make_clip(tmp_path / "b.mp4", 0.1)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(MediaError) as caught:
        probe(tmp_path / name)
    assert tmp_path.name not in str(caught.value)


def recording(path, **encoding):
    options = {"preset": "ultrafast", "g": "25", "bf": "2", "crf": "30"}
    return make_clip(path, 8, pan=0.05, options=options, **encoding).read_bytes()


def test_an_mp4_without_its_index_says_so(tmp_path):
    data = recording(path := tmp_path / "a.mp4")
    path.write_bytes(data[: len(data) // 2])
    with pytest.raises(MediaError, match="cut short"):
        probe(path)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.flv"])
def test_a_truncated_file_gives_what_is_there(tmp_path, name):
    data = recording(
        path := tmp_path / name, container_options={"movflags": "faststart"} if "mp4" in name else {}
    )
    path.write_bytes(data[: len(data) // 2])
    result = analyse(path, pictures=True)
    assert 3 < result.blocks[-1].end_s < 5
    assert result.blocks[0].camera.labels == ("pan_right",)
    assert "missing" in result.warnings[0] and (
        "0:08.0" in result.warnings[0] or "0:07.9" in result.warnings[0]
    )


def test_a_timecode_track_does_not_hide_a_missing_end(tmp_path):
    settings = {"container_options": {"movflags": "faststart"}, "metadata": {"timecode": "01:00:00:00"}}
    data = recording(path := tmp_path / "a.mov", **settings)
    with av.open(path) as container:
        assert container.streams.data
    assert probe(path).warnings == []
    path.write_bytes(data[: len(data) // 4])
    info = probe(path)
    assert info.duration_s < 2.5
    assert info.warnings == [
        f"The file ends early: the part from {clock(info.duration_s)} to 0:08.0 is missing."
    ]


def test_a_title_that_lasts_to_the_end_does_not_hide_a_missing_end(tmp_path):
    recording(tmp_path / "a.mp4")
    (tmp_path / "a.srt").write_text("1\n00:00:00,000 --> 00:00:09,000\nA title\n")
    path = join(tmp_path / "a.mkv", (tmp_path / "a.mp4", {}), (tmp_path / "a.srt", {}))
    assert probe(path).warnings == []
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 4])
    assert "to 0:09.0 is missing" in probe(path).warnings[0]


def test_a_fragmented_file_cannot_say_how_much_it_lost(tmp_path):
    data = recording(path := tmp_path / "a.mp4", container_options={"movflags": "frag_keyframe+empty_moov"})
    path.write_bytes(data[: data.rindex(b"mdat", 0, len(data) // 4) + 200])
    assert probe(path).warnings[0].endswith("is missing, and perhaps more.")


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi"])
def test_a_hole_is_reported_and_later_times_stay_right(tmp_path, name):
    data = recording(path := tmp_path / name)
    start, end = int(0.35 * len(data)), int(0.6 * len(data))
    path.write_bytes(data[:start] + bytes(end - start) + data[end:])
    result = analyse(path, pictures=True)
    assert result.blocks[0].start_s == 0 and result.blocks[-1].end_s == pytest.approx(8, abs=0.1)
    assert not any(block.start_s < 4 < block.end_s for block in result.blocks)
    assert any("missing from 0:0" in warning for warning in result.warnings)
