from fractions import Fraction

import cv2
import numpy as np
import pytest

from motion import events
from motion.descriptor import tags
from motion.sentences import describe
from tests.clips import SIZE, film, make_clip, scenery, solid, view, with_object, write_video
from tests.motion.measure import measure

# x264's AVX-512 code depends on uninitialised memory, so with it no two encodes are the same.
REPEATABLE = {"x264-params": "asm=0"}


@pytest.mark.parametrize(
    ("axis", "rate", "label"),
    [
        ("pan", 0.1, "pan_right"),
        ("pan", -0.02, "pan_left"),
        ("tilt", 0.4, "tilt_up"),
        ("tilt", -0.1, "tilt_down"),
        ("zoom", 0.04, "zoom_in"),
        ("zoom", -0.2, "zoom_out"),
        ("roll", 10, "roll_clockwise"),
        ("roll", -3, "roll_counterclockwise"),
        ("pan", 0, "static"),
    ],
)
def test_each_move_is_named_and_measured(tmp_path, axis, rate, label):
    (block,) = measure(make_clip(tmp_path / "a.mp4", 1.5, **{axis: rate}))
    assert block.camera.labels == (label,)
    assert getattr(block.camera, axis) == pytest.approx(rate, rel=0.05, abs=0.001)
    assert block.regions == ()


def test_signs_against_plain_slicing(tmp_path):
    """A window that slides right and up over a picture is a camera that pans right and tilts up."""
    scene = scenery()
    frames = (scene[200 - n : 392 - n, 2 * n : 320 + 2 * n] for n in range(30))
    (block,) = measure(write_video(tmp_path / "a.mp4", frames))
    assert (block.camera.pan, block.camera.tilt) == pytest.approx((50 / 320, 25 / 192), rel=0.02)


def test_a_picture_that_turns_counterclockwise_is_a_clockwise_roll(tmp_path):
    scene = scenery(size=SIZE)
    frames = (cv2.warpAffine(scene, cv2.getRotationMatrix2D((160, 96), 0.4 * n, 1), SIZE) for n in range(20))
    assert measure(write_video(tmp_path / "a.mp4", frames))[0].camera.roll == pytest.approx(10, rel=0.05)


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("refs.mp4", {"options": {"preset": "fast", "refs": "8", "bf": "3", **REPEATABLE}}),
        ("many_b.mp4", {"options": {"preset": "veryfast", "x264-params": "bframes=12:b-adapt=0"}}),
        ("intra.mkv", {"options": {"preset": "ultrafast", "g": "1"}}),
        ("b_frames.avi", {}),
        ("raw.h264", {}),
        ("ten_bit.mp4", {"pix_fmt": "yuv420p10le"}),
        ("a.mpg", {"codec": "mpeg2video", "options": {"bf": "2", "b": "1M"}}),
        ("a.avi", {"codec": "mpeg4", "options": {"bf": "2", "b": "1M"}}),
        (
            "hevc.mp4",
            {"codec": "libx265", "options": {"preset": "ultrafast", "x265-params": "log-level=none"}},
        ),
        ("vp9.webm", {"codec": "libvpx-vp9", "options": {"deadline": "realtime", "cpu-used": "8"}}),
        ("mjpeg.avi", {"codec": "mjpeg", "pix_fmt": "yuvj420p"}),
        ("a.gif", {"codec": "gif", "pix_fmt": "rgb8"}),
    ],
)
def test_codecs_agree_on_camera_and_object(tmp_path, name, encoding):
    frames = with_object(film(scenery(), 1.2, pan=0.1), lambda t: (0.5, 0.3 + 0.3 * t))
    (block,) = measure(write_video(tmp_path / name, frames, **encoding))
    assert block.camera.labels == ("pan_right",)
    assert block.camera.pan == pytest.approx(0.1, rel=0.05)
    assert (block.regions[0].dx, block.regions[0].dy) == pytest.approx((0.1, 0.3), abs=0.08)


@pytest.mark.parametrize("b_frames", ["0", "1", "3"])
@pytest.mark.parametrize(("pan", "dx", "dy"), [(0.1, 0, 0.3), (0, 0.2, -0.1), (-0.05, -0.15, 0.2)])
def test_speed_is_right_when_vectors_point_at_older_frames(tmp_path, b_frames, pan, dx, dy):
    frames = with_object(film(scenery(), 1.2, pan=pan), lambda t: (0.5 + dx * t, 0.3 + dy * t))
    options = {"preset": "fast", "refs": "8", "bf": b_frames, **REPEATABLE}
    (block,) = measure(write_video(tmp_path / "a.mp4", frames, options=options))
    assert (block.regions[0].dx, block.regions[0].dy) == pytest.approx((dx + pan, dy), abs=0.015)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_motion_is_that_of_the_displayed_picture(tmp_path, turns, mirrored):
    frames = with_object(film(scenery(), 1, tilt=0.1), lambda t: (0.2 + 0.2 * t, 0.3 + 0.1 * t))
    stored = (np.rot90(frame[:, ::-1] if mirrored else frame, -turns) for frame in frames)
    path = write_video(
        tmp_path / "a.mp4", stored, configure=lambda s: s.set_display_rotation(90 * turns, hflip=mirrored)
    )
    (block,) = measure(path)
    assert block.camera.labels == ("tilt_up",)
    assert (block.regions[0].dx, block.regions[0].dy) == pytest.approx((0.2, 0), abs=0.05)
    assert block.regions[0].box[2] < 0.6 and block.regions[0].box[3] < 0.7


def test_roll_with_non_square_pixels(tmp_path):
    def squeeze(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    frames = (cv2.resize(frame, (160, 192)) for frame in film(scenery(), 1, roll=8))
    (block,) = measure(write_video(tmp_path / "a.mp4", frames, configure=squeeze))
    assert block.camera.roll == pytest.approx(8, rel=0.05)


def test_variable_frame_rate(tmp_path):
    times_s = np.cumsum([0, *np.random.default_rng(0).choice([0.02, 0.04, 0.1], 30)])
    frames = film(scenery(), 2, pan=0.1, times_s=times_s)
    (block,) = measure(write_video(tmp_path / "a.mp4", frames, times_s=times_s))
    assert block.camera.pan == pytest.approx(0.1, rel=0.05)


def test_a_large_subject_is_not_the_camera(tmp_path):
    frames = with_object(film(scenery(), 1.5), lambda t: (0.42 + 0.1 * t, 0.55), size=(190, 165))
    (block,) = measure(write_video(tmp_path / "a.mp4", frames))
    assert block.camera.labels == ("static",)
    assert "object_right" in tags(block)


def test_bars_sky_and_logo_neither_hide_a_pan_nor_move(tmp_path):
    def dress(frame):
        frame[:90] = (150, 190, 240)
        frame[:20] = frame[-20:] = 0
        return cv2.putText(frame, "LOGO", (250, 38), 0, 0.7, (255, 255, 255), 2)

    (block,) = measure(write_video(tmp_path / "a.mp4", map(dress, film(scenery(), 1.5, pan=-0.1))))
    assert tags(block) == ["pan_left"]


def test_a_blank_picture_is_unmeasured_not_static(tmp_path):
    blocks = measure(write_video(tmp_path / "a.mp4", solid((40, 90, 40), 1)))
    assert blocks[0].camera is None
    assert "could not be measured" in describe(blocks)[0]


def test_captions_on_a_blank_picture_do_not_prove_a_still_camera(tmp_path):
    frame = solid((40, 90, 40), 1)[0]
    cv2.putText(frame, "A caption that stays put", (10, 185), 0, 0.75, (255, 255, 255), 2)
    assert measure(write_video(tmp_path / "a.mp4", [frame] * 25))[0].camera is None


def test_a_belt_across_a_blank_picture_is_not_a_pan(tmp_path):
    def belt(frame):
        frame[:90] = frame[150:] = 200
        return frame

    (block,) = measure(write_video(tmp_path / "a.mp4", map(belt, film(scenery(), 1.5, pan=0.2))))
    assert tags(block) == ["object_left", "activity"]


def test_a_sparse_background_is_found_behind_a_busy_subject(tmp_path):
    scene = np.full((480, 640, 3), 120, np.uint8)
    for x, y in np.random.default_rng(0).integers(0, (640, 480), (110, 2)).tolist():
        cv2.circle(scene, (x, y), 2, (150, 150, 150), -1)
    frames = with_object(film(scene, 1.5, tilt=0.1), lambda t: (0.42 + 0.1 * t, 0.55), size=(140, 165))
    (block,) = measure(write_video(tmp_path / "a.mp4", frames))
    assert block.camera.labels == ("tilt_up",)


def test_shake(tmp_path):
    scene = scenery()
    jolts = np.random.default_rng(0).normal(0, 2, (50, 2)) @ [1, 1j]
    (block,) = measure(write_video(tmp_path / "a.mp4", (view(scene, SIZE, jolt) for jolt in jolts)))
    assert block.camera.labels == ("shake",)


def test_a_short_move_gets_its_own_start_and_end(tmp_path):
    times_s = np.clip(np.arange(200) / 25 - 2.3, 0, 3.2)
    blocks = measure(write_video(tmp_path / "a.mp4", film(scenery(), 3.2, zoom=0.1, times_s=times_s)))
    (move,) = events.camera_moves(blocks)
    assert move.label == "zoom_in"
    assert (move.start_s, move.end_s) == pytest.approx((2.3, 5.5), abs=0.2)
    assert move.speed == pytest.approx(0.1, rel=0.05)
    assert describe(blocks)[0].startswith("The camera zooms in from 0:02.")
