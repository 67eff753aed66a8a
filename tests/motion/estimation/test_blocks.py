from itertools import pairwise

import cv2
import numpy as np
import pytest

from motion import events
from motion.chunks import plan_chunks
from motion.probe import probe
from tests.clips import film, make_clip, scenery, solid, tone, with_object, write_video
from tests.motion.measure import analyse, measure, rgb

NO_SCENE_CUTS = {"preset": "veryfast", "x264-params": "scenecut=0:b-adapt=0:bframes=3"}


def assert_tiles(blocks, duration_s):
    assert (blocks[0].start_s, blocks[-1].end_s) == (0, duration_s)
    assert all(one.end_s == other.start_s for one, other in pairwise(blocks))
    assert all(0 < block.end_s - block.start_s <= 4.01 for block in blocks)


@pytest.mark.parametrize("seed", range(4))
def test_cuts_are_exact_on_any_kind_of_frame(tmp_path, seed):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(8, 30, 5)
    pieces = [
        film(scenery(10 * seed + n), count / 25, pan=rng.choice([0, 0.3])) for n, count in enumerate(lengths)
    ]
    blocks = measure(write_video(tmp_path / "a.mp4", (f for p in pieces for f in p), options=NO_SCENE_CUTS))
    assert events.cuts(blocks) == pytest.approx(lengths.cumsum()[:-1] / 25)
    assert_tiles(blocks, lengths.sum() / 25)


def test_cuts_between_plain_colours(tmp_path):
    frames = [*solid((200, 0, 0), 1), *solid((0, 0, 255), 1), *solid((0, 255, 0), 1)]
    assert events.cuts(measure(write_video(tmp_path / "a.mp4", frames))) == [1, 2]


def test_a_flash_a_light_switch_and_a_whip_pan_are_not_cuts(tmp_path):
    frames = [*film(scenery(), 2), *film(scenery(), 0.6, pan=1.5, times_s=0.3 + np.arange(15) / 25)]
    frames[15] = np.full_like(frames[0], 255)
    frames[30:] = [frame // 2 for frame in frames[30:]]
    assert events.cuts(measure(write_video(tmp_path / "a.mp4", frames))) == []


@pytest.mark.parametrize(("name", "gop"), [("a.mp4", 5), ("a.ts", 145), ("a.h264", 50), ("a.mkv", 1)])
def test_chunks_join_up_and_see_a_cut_on_their_boundary(tmp_path, name, gop):
    def write(cut_s):
        shots = (
            film(scenery(n, (96, 64)), s, size=(96, 64), fps=5) for n, s in enumerate((cut_s, 45 - cut_s))
        )
        options = {"preset": "veryfast", "x264-params": f"keyint={gop}:scenecut=0"}
        return write_video(tmp_path / name, (f for shot in shots for f in shot), fps=5, options=options)

    _, second = plan_chunks(tmp_path / name, probe(write(10)))
    blocks = measure(write(second.start_s))
    assert events.cuts(blocks) == [second.start_s]
    assert_tiles(blocks, 45)


@pytest.mark.parametrize("frames", [1, 3])
def test_very_short_clips(tmp_path, frames):
    result = analyse(make_clip(tmp_path / "a.mp4", frames / 25), pictures=True)
    assert_tiles(result.blocks, frames / 25)
    assert len(result.pictures) == 1 and result.warnings == []


def test_held_frames_and_longer_sound_are_covered_without_warnings(tmp_path):
    times_s = [*np.arange(15) / 25, *(6 + np.arange(5) / 25)]
    path = write_video(tmp_path / "a.mkv", film(scenery(), 1), times_s=times_s, audio=tone(12))
    result = analyse(path, pictures=True)
    assert_tiles(result.blocks, probe(path).duration_s)
    assert result.blocks[-1].end_s == pytest.approx(12, abs=0.15) and result.warnings == []
    assert [picture.start_s for picture in result.pictures] == [block.start_s for block in result.blocks]


def test_results_repeat_and_do_not_depend_on_pictures(tmp_path):
    path = write_video(tmp_path / "a.mp4", with_object(film(scenery(), 2, pan=0.1), lambda t: (0.5, 0.2 * t)))
    assert measure(path) == measure(path) == analyse(path, pictures=True).blocks


def test_a_clock_counts_once_and_hides_neither_a_subtitle_nor_a_small_thing_at_the_edge(tmp_path):
    frames = [scenery(size=(640, 360))] * 140
    for index in range(140):
        frames[index] = frame = frames[index].copy()
        subtitle = "Who left this here?" * (index >= 80)
        for text, at in ((f"12:30:{index // 10:02}", (10, 24)), (subtitle, (180, 340))):
            cv2.putText(frame, text, at, cv2.FONT_HERSHEY_SIMPLEX, 0.7, (255, 255, 255), 2)
        if index >= 120:
            frame[325:345, 560:580] = (230, 200, 40)
    path = write_video(tmp_path / "a.mp4", frames, fps=10, options={"preset": "veryfast", "g": "20"})
    changed = [picture.changed for picture in analyse(path, pictures=True).pictures if not picture.box]
    assert changed == [True, True, False, False, True, False, True]


def test_noise_is_no_change_but_a_small_object_is(tmp_path):
    rng, scene = np.random.default_rng(0), scenery(size=(320, 192))
    frames = [np.clip(scene + rng.normal(0, 4, (192, 320, 1)), 0, 255).astype(np.uint8) for _ in range(80)]
    for frame in frames[40:]:
        frame[100:108, 200:208] = (230, 200, 40)
    path = write_video(tmp_path / "a.mp4", frames, fps=10, options={"preset": "veryfast", "g": "20"})
    assert [p.changed for p in analyse(path, pictures=True).pictures if not p.box] == [
        True,
        False,
        True,
        False,
    ]


def test_a_small_brief_event_gets_a_close_up(tmp_path):
    frames = with_object(
        film(scenery(), 3), lambda t: (0.7 + 0.15 * t, 0.7) if 0.3 < t < 1.1 else (9, 9), size=(24, 24)
    )
    whole, close = analyse(write_video(tmp_path / "a.mp4", frames), pictures=True).pictures
    assert 0.3 < whole.time_s < 1.1 and rgb(whole.jpeg).shape == (192, 320, 3)
    left, top, right, bottom = close.box
    assert left < 0.7 + 0.15 * close.time_s < right and top < 0.7 < bottom and right - left < 0.4
