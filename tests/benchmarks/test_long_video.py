"""The benchmark builder: its questions must be true of its video."""

from collections import Counter
from itertools import pairwise
from pathlib import Path
from random import Random

import av
import cv2
import numpy as np
import pytest

import benchmarks.long_video
from benchmarks.long_video.build import build_joined
from benchmarks.long_video.footage import FPS, HEIGHT, WIDTH, to_i420, to_rgb, write_video
from benchmarks.long_video.labels import Clip, ExtraQuestion, Labels, Thing, read_labels
from benchmarks.long_video.plan import Cameo, Shot, plan_video, views_for
from benchmarks.long_video.questions import write_questions
from benchmarks.long_video.render import render
from benchmarks.long_video.wording import PHRASINGS
from services.evaluation.formats import read_questions
from services.evaluation.question import Question
from services.evaluation.scoring import mentions

LABELS = read_labels(Path(benchmarks.long_video.__file__).with_name("labels.toml"))
MINUTES = {"tune": 10, "report": 60}


@pytest.fixture(scope="module", params=[(split, seed) for split in MINUTES for seed in range(4)], ids=str)
def planned(request):
    split, seed = request.param
    shots = plan_video(LABELS, split, MINUTES[split], Random(seed))
    return split, shots, [Question(**row) for row in write_questions(shots, LABELS, [], split, Random(seed))]


def test_shots_fill_the_video_and_filler_is_unrelated_and_never_repeats(planned):
    split, shots, _ = planned
    assert all(before.window[1] == after.window[0] for before, after in pairwise(shots))
    assert (shots[0].window[0], shots[-1].window[1]) == (0, MINUTES[split] * 60)
    filler = [shot for shot in shots if shot.filler]
    questioned = {shot.clip for shot in shots if not shot.filler}
    questioned |= {cameo.thing.clip for shot in shots for cameo in shot.cameos}
    assert questioned.isdisjoint(shot.clip for shot in filler)
    assert all(8 * FPS <= shot.frames <= 40 * FPS for shot in filler)
    assert len({shot.views for shot in filler}) == len({shot.gains for shot in filler}) == len(filler)


def test_answers_follow_from_the_shots(planned):
    split, shots, questions = planned
    starts = {}
    for shot in shots:
        starts.setdefault(LABELS.clips[shot.clip].scene, []).append(shot.window[0])
    for question in (question for question in questions if question.kind == ["order"]):
        right = question.options[ord(question.answer[0]) - ord("A")]
        named = sorted(
            (question.question.index(text), starts[clip.scene])
            for clip in LABELS.clips.values()
            for text in {clip.scene, clip.clause}
            if clip.split == split and text in question.question
        )
        if right in ("before", "after"):
            assert (named[0][1] < named[-1][1]) == (right == "before")
            continue
        forms = [form for form, texts in PHRASINGS[split].items() for text in texts
                 if question.question.startswith(text.split("{")[0])]  # fmt: skip
        assert all(len(starts[option]) == 1 for option in question.options)
        in_order = sorted(question.options, key=starts.get, reverse=bool({"last", "after"} & set(forms)))
        assert right == in_order[0]
        if named:
            assert (starts[right] < named[0][1]) != (starts[in_order[1]] < named[0][1])


def test_letters_are_balanced_and_no_question_gives_its_answer_away(planned):
    _, _, questions = planned
    letters = Counter(
        question.answer[0] for question in questions if len(question.options) == 4 and question.answer
    )
    assert len(letters) == 4 and max(letters.values()) - min(letters.values()) <= 1
    assert len({question.kind[0] for question in questions}) == 10
    for question in questions:
        assert len(set(question.options)) == len(question.options)
        assert question.options or not any(mentions(question.question, text) for text in question.answer)


def test_the_report_split_is_large_and_open_enough_and_worded_apart():
    shots = plan_video(LABELS, "report", 60, Random(2))
    rows = write_questions(shots, LABELS, [], "report", Random(2))
    assert shots == plan_video(LABELS, "report", 60, Random(2)) != plan_video(LABELS, "report", 60, Random(3))
    assert len(rows) >= 100 and sum("options" not in row for row in rows) >= len(rows) / 3
    assert all(set(texts).isdisjoint(PHRASINGS["report"][form]) for form, texts in PHRASINGS["tune"].items())


def test_too_short_a_video_is_refused():
    with pytest.raises(ValueError, match="--minutes is 2"):
        plan_video(LABELS, "report", 2, Random(0))


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    """A black clip of 1 s, and one of 0.4 s with a white square right of and below the centre."""
    folder = tmp_path_factory.mktemp("clips")
    picture = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    write_video([to_i420(picture)] * FPS, folder / "black.mp4")
    picture[200:240, 380:420] = 255
    write_video([to_i420(picture)] * 6, folder / "square.mp4")
    return folder


def white_centres(clips, shot):
    labels = Labels(clips={shot.clip: Clip(excerpt_s=(0, 0.4), scene="")}, unseen_scenes=[])
    frames = render([shot], labels, {name: clips / f"{name}.mp4" for name in ("black", "square")})
    moments = [cv2.moments((to_rgb(frame)[..., 0] > 128).astype(np.uint8)) for frame in frames]
    return [(m["m10"] / m["m00"], m["m01"] / m["m00"]) if m["m00"] else None for m in moments]


@pytest.mark.parametrize(
    ("move", "picture_goes"),
    [
        ("pan_left", (1, 0)),
        ("pan_right", (-1, 0)),
        ("tilt_up", (0, 1)),
        ("tilt_down", (0, -1)),
        ("zoom_in", (1, 1)),
        ("zoom_out", (-1, -1)),
        ("static", (0, 0)),
    ],
)
def test_the_picture_moves_against_the_camera(clips, move, picture_goes):
    first, *_, last = white_centres(clips, Shot("square", 6, views=views_for(move, 0.5)))
    assert tuple(np.sign(np.round(np.subtract(last, first) / 4))) == picture_goes


def test_cut_outs_act_within_their_windows(clips):
    thing = Thing(
        name="", words=[], clip="square", time_s=0, outline=[(380, 200), (419, 200), (419, 239), (380, 239)]
    )

    def act(action, hops=0):
        cameo = Cameo(thing, action, 0.2, 1.8, (100, 300), rightward=True, hops=hops)
        return white_centres(clips, Shot("black", 2 * FPS, cameos=(cameo,)))

    cross, taken, left = act("cross"), act("taken"), act("left")
    assert cross[3] is None and cross[5][0] < cross[25][0] and cross[27] is None
    assert taken[0] == taken[3] == left[27] == left[29] and taken[27] is None and left[3] is None
    aloft = [y < 270 for _, y in act("hop", hops=3)]
    assert sum(after and not before for before, after in pairwise(aloft)) == 3


def test_joined_clips_are_where_their_windows_say(clips, tmp_path):
    extra = [ExtraQuestion(clip="square", question="What shape?", options=["square", "disc"], answer="A")]
    build_joined(clips, extra, 1, tmp_path)
    [question] = read_questions(tmp_path / "questions.jsonl", "gopzoom")
    [(start_s, end_s)] = question.windows
    with av.open(str(tmp_path / question.video)) as video:
        shown = [(frame.time, frame.to_ndarray(format="gray").max() > 128) for frame in video.decode(video=0)]
    assert len(shown) == FPS + 6
    assert all(white == (start_s <= round(time_s, 2) < end_s) for time_s, white in shown)
