import math

import numpy as np
import pytest

from motion import events
from motion.descriptor import DESCRIPTOR_LENGTH, describe_block, tags
from motion.overlay import draw_arrows
from motion.records import Block, Camera, Region
from motion.sentences import describe
from tests.clips import film, make_clip, scenery, solid, with_object, write_video
from tests.motion.measure import analyse, measure, rgb


def crossing(path, place, seconds=2, seed=0):
    return write_video(path, with_object(film(scenery(seed), seconds), place))


def test_a_track_runs_across_blocks_and_starts_and_stops(tmp_path):
    blocks = measure(crossing(tmp_path / "a.mp4", lambda t: (0.8 - 0.15 * np.clip(t - 1, 0, 4), 0.5), 6))
    (track,) = events.tracks(blocks)
    assert len(blocks) > 1
    assert (track.direction, track.starts, track.stops) == ("left", True, True)
    assert (track.start_s, track.end_s) == pytest.approx((1, 5), abs=0.2)
    assert track.dx == pytest.approx(-0.6, rel=0.15)
    assert "starts moving to the left" in describe(blocks)[0]
    assert events.repetitions(blocks) == []


def test_two_things_keep_their_own_directions(tmp_path):
    frames = with_object(film(scenery(), 2), lambda t: (0.3 + 0.2 * t, 0.22))
    frames = with_object(frames, lambda t: (0.7 - 0.2 * t, 0.78))
    (block,) = measure(write_video(tmp_path / "a.mp4", frames))
    upper, lower = sorted(block.regions, key=lambda region: region.box[1])
    assert upper.dx > 0.15 and lower.dx < -0.15


@pytest.mark.parametrize("plain", [False, True])
def test_a_thing_on_a_blank_background_is_followed(tmp_path, plain):
    frames = list(with_object(solid((30, 30, 30), 2), lambda t: (0.2 + 0.3 * t, 0.5)))
    if plain:
        frames = [
            np.where((frame != 30).any(2, keepdims=True), 220, frame).astype(np.uint8) for frame in frames
        ]
    blocks = measure(write_video(tmp_path / "a.mp4", frames))
    assert tags(blocks[0]) == ["object_right", "activity"]
    assert "to the right" in describe(blocks)[0] and "camera is still" not in " ".join(describe(blocks))


@pytest.mark.parametrize(("count", "period_s"), [(3, 1.6), (7, 0.6)])
def test_repetitions_are_counted_and_timed(tmp_path, count, period_s):
    def place(t):
        return 0.5, 0.5 - 0.12 * math.cos(2 * math.pi * np.clip((t - 0.5) / period_s, 0, count))

    blocks = measure(crossing(tmp_path / "a.mp4", place, 6))
    found = events.repetitions(blocks)
    assert [r.start_s for r in found] == pytest.approx([0.5 + n * period_s for n in range(count)], abs=0.25)
    assert events.repetition_sets(blocks) == [found]
    assert f"up and down {count} times" in describe(blocks)[0]


def test_like_motion_is_nearest_whatever_the_scene(tmp_path):
    def vectors(seed):
        clips = [make_clip(tmp_path / f"{n}.mp4", 1, seed=seed, **m) for n, m in enumerate(moves)]
        clips += [crossing(tmp_path / f"o{n}.mp4", place, 1, seed) for n, place in enumerate(places)]
        return np.array([describe_block(measure(clip)[0]) for clip in clips])

    moves = [{}, {"pan": 0.1}, {"pan": -0.1}, {"zoom": 0.1}]
    places = [lambda t: (0.4 + 0.2 * t, 0.5), lambda t: (0.6 - 0.2 * t, 0.5)]
    assert (vectors(1) @ vectors(2).T).argmax(1).tolist() == list(range(6))


@pytest.mark.parametrize("camera", [None, Camera(0.1, 0, 0, 0, ("pan_right",))])
def test_bare_blocks_work_everywhere(camera):
    block = Block(0.0, 2.0, True, camera, (Region((0.1, 0.2, 0.3, 0.4), -0.25, 0.0),), 0.1)
    assert Block.from_bytes(block.to_bytes()).reply() == block.reply()
    assert describe_block(block).shape == (DESCRIPTOR_LENGTH,)
    assert np.linalg.norm(describe_block(block)) == pytest.approx(1)
    assert tags(block)[-3:] == ["object_left", "activity", "cut"]
    assert describe([block])


def test_stored_blocks_are_small_and_lose_nothing(tmp_path):
    (block,) = measure(crossing(tmp_path / "a.mp4", lambda t: (0.2 + 0.15 * t, 0.5), 4))
    stored = block.to_bytes()
    restored = Block.from_bytes(stored)
    assert len(stored) < 3000
    assert restored.reply() == block.reply() and events.tracks([restored]) == events.tracks([block])
    with pytest.raises(ValueError, match="newer"):
        Block.from_bytes(b"\x02" + stored[1:])


def test_the_first_stored_format_still_reads():
    block = Block.from_bytes(
        bytes.fromhex(
            "01789c636000811ff6608a81c38111c2b8603f6b2608ecdccf80033031323280600ac309061dc609"
            "8cbf1878fee1523b0a062f485b0765983030303231b300e91d0063fa0dd1"
        )
    )
    assert block.reply() == {
        "activity": 0.25,
        "start_s": 1.5,
        "end_s": 3.0,
        "camera": {"pan": -0.1, "tilt": 0.0, "zoom": 0.0, "roll": 0.0, "labels": ["pan_left", "shake"]},
        "regions": [{"box": [0.1, 0.2, 0.3, 0.4], "dx": 0.25, "dy": -0.5}],
    }
    assert block.series["activity"].tolist() == [0.25] and block.patches["box"].tolist() == [[1, 2, 3, 4]]


def test_arrows_are_drawn_where_the_thing_is(tmp_path):
    result = analyse(crossing(tmp_path / "a.mp4", lambda t: (0.3 + 0.2 * t, 0.7)), pictures=True)
    jpeg = result.pictures[0].jpeg
    drawn = np.abs(rgb(draw_arrows(jpeg, result.blocks[0])) - rgb(jpeg)).max(2) > 60
    assert drawn[100:].sum() > 200 and not drawn[30:80].any()
