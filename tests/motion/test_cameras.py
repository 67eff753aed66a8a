import cv2
import numpy as np
import pytest
from av.stream import Disposition

from motion.analysis import analyse_chunk
from motion.chunks import plan_chunks
from motion.clip import write_clip
from motion.frames import read_frames
from motion.probe import probe, probe_cameras
from tests.clips import film, make_clip, scenery, solid, with_object, write_video
from tests.motion.measure import counter, index_of, measure
from tests.motion.streams import join


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_each_camera_is_measured_and_cut_apart(tmp_path, name):
    front = make_clip(tmp_path / "front.mp4", 1, seed=1, pan=0.1)
    rear = make_clip(tmp_path / "rear.mp4", 1, seed=2, tilt=0.2)
    path = join(tmp_path / name, (front, {}), (rear, {}))
    cameras = probe_cameras(path)
    assert cameras[0] == probe(path)
    for info, label in zip(cameras, ["pan_right", "tilt_up"], strict=True):
        (chunk,) = plan_chunks(path, info)
        result = analyse_chunk(path, info, chunk, pictures=False)
        assert ([block.camera.labels for block in result.blocks], result.warnings) == ([(label,)], [])
        write_clip(path, info, 0, 1, tmp_path / "clip")
        assert measure(tmp_path / "clip")[0].camera.labels == (label,)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_cameras_share_one_clock_and_the_longest_length(tmp_path, name):
    front = make_clip(tmp_path / "front.mp4", 1)
    options = {"preset": "veryfast", "qp": "10", "g": "10", "bf": "0"}
    late = write_video(tmp_path / "late.mkv", counter(50), options=options, times_s=0.4 + np.arange(50) / 25)
    path = join(tmp_path / name, (front, {}), (late, {}))
    first, second = probe_cameras(path)
    assert first.duration_s == second.duration_s == pytest.approx(2.4, abs=0.05)
    assert [index_of(jpeg) for jpeg in read_frames(path, second, [0.4, 2.0], max_side=64)] == [0, 40]


def test_renditions_and_covers_count_once(tmp_path):
    frames = list(with_object(film(scenery(), 2, pan=0.2), lambda t: (0.2 + 0.3 * t, 0.5)))
    small = [cv2.resize(frame, (160, 96), interpolation=cv2.INTER_AREA) for frame in frames]
    parts = [
        write_video(tmp_path / "small.mp4", small[::5], fps=5, codec="mpeg4"),
        write_video(tmp_path / "large.mp4", frames),
        write_video(tmp_path / "rough.mp4", small, options={"crf": "36"}),
        write_video(tmp_path / "cover.mp4", [scenery(7)]),
    ]
    marks = {"disposition": Disposition.default}
    (info,) = probe_cameras(join(tmp_path / "a.mp4", *((part, marks) for part in parts)))
    assert (info.stream_index, info.width, info.warnings) == (1, 320, [])


@pytest.mark.parametrize("kind", ["dark", "plain", "one thing"])
def test_views_that_differ_little_are_still_two(tmp_path, kind):
    views = {
        "dark": [[frame // 10 for frame in film(scenery(seed), 0.4)] for seed in (1, 2)],
        "plain": [solid(colour, 0.4) for colour in ((200, 0, 0), (0, 0, 200))],
        "one thing": [film(scenery(), 0.4), with_object(film(scenery(), 0.4), lambda t: (0.5, 0.5))],
    }[kind]
    parts = [(write_video(tmp_path / f"{n}.mp4", frames), {}) for n, frames in enumerate(views)]
    assert len(probe_cameras(join(tmp_path / "a.mp4", *parts))) == 2


def test_a_camera_that_cannot_be_decoded_is_named(tmp_path):
    front = make_clip(tmp_path / "front.mp4", 0.4)
    rear = make_clip(tmp_path / "rear.mkv", 0.4, seed=2, codec="mpeg4")
    path = join(tmp_path / "a.mkv", (front, {}), (rear, {}))
    path.write_bytes(path.read_bytes().replace(b"V_MPEG4/ISO/ASP", b"V_UNKNOWN/CODEC"))
    (info,) = probe_cameras(path)
    assert info.warnings[0].startswith("Picture stream 1 was left out.")
