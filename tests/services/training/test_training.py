"""`gopzoom train` from its options to its report, on a tiny model with random weights."""

import json
import shutil
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import load_file
from transformers import AutoModelForImageTextToText, AutoProcessor
from typer.testing import CliRunner

from agents.llm.adapter import LORA, TOKENIZER, Adapter
from agents.roles.motion_agent import MotionQuestion
from agents.roles.motion_tokens import TOKENS, as_part_data
from memory.files.frames import Frame
from memory.records import Span
from services.cli import app
from services.evaluation.question import Question
from services.model_server import int8_llama
from services.model_server.plain_model import PlainModel
from services.training import dataset as dataset
from services.training import joins, labelled, staged_moves, trainer
from services.training.batch import Example, PlainBatch
from services.training.in_process_server import InProcessServer
from services.training.model import TrainableModel
from services.training.staging import Move, Stage
from tests import clips, tiny_models
from tests.fakes import ColourEmbedder
from tests.tiny_models import graph_cache, jpeg  # noqa: F401

STAGE = Stage(clips.scenery(1, (416, 250)), clips.scenery(2, (60, 60)), 0.5 + 0.5j)


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return str(tiny_models.save_smolvlm(tmp_path_factory.mktemp("base")))


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    for seed in range(4):
        clips.make_clip(folder / f"{seed}.mp4", 2, seed=seed, pan=0.1, fps=10)
    shutil.copy(folder / "0.mp4", folder / "copy.mp4")
    (folder / "broken.mp4").write_bytes(b"no video")
    return folder


@pytest.fixture
def train(base, videos, tmp_path, monkeypatch):
    monkeypatch.setattr("memory.embedding.embedders.PictureEmbedder", ColourEmbedder)
    monkeypatch.setattr(staged_moves, "MOVES_A_VIDEO", 2)
    monkeypatch.setattr(trainer, "CHECKPOINT_STEPS", 2)

    def train(task, *options, out="out", rows=None):
        if rows is not None:
            (tmp_path / "rows.jsonl").write_text("\r\n".join(map(json.dumps, rows)), "utf-8-sig")
            options = (*options, "--data", tmp_path / "rows.jsonl")
        common = ["--videos", videos, "--model", base, "--out", tmp_path / out, "--steps", 4, "--json"]
        return CliRunner().invoke(
            app, ["train", task, *map(str, [*common, *options])], catch_exceptions=False
        )

    return train


def test_a_packed_lesson_predicts_what_the_models_own_pass_does(base, tmp_path, monkeypatch):
    monkeypatch.setattr("memory.embedding.runtime.fast_dtype", lambda _: torch.float32)
    monkeypatch.setattr(int8_llama, "supports", lambda _: False)
    server, network = (
        InProcessServer(base, tmp_path, "cpu"),
        AutoModelForImageTextToText.from_pretrained(base),
    )
    processor = AutoProcessor.from_pretrained(base, do_resize=False, do_image_splitting=False)
    blocks = [STAGE.measure(Move((pan, 0, 0, 0)), np.random.default_rng(0)) for pan in (0.1, -0.1)]
    frames, blank = [Frame(0, jpeg(1))], [as_part_data(torch.zeros(TOKENS, 64))]
    asked = [
        ("Which way?", "right", blocks[:1]),
        ("Which way?", "left", blocks[1:]),
        ("What?", "a pan", blocks[1:]),
    ]
    packed, thinned = (server.batch(np.random.default_rng(0), thinning) for thinning in (1, 4))
    plain = PlainBatch(PlainModel(network, processor, 1024))
    for (text, *rest), batch in product(asked, (packed, thinned, plain)):
        batch.add(Example(MotionQuestion(text).prompt(frames, blank), *rest))

    motion = torch.randn(2 * TOKENS, 64, generator=torch.manual_seed(0))
    torch.testing.assert_close(
        packed.logits(network, motion), plain.logits(network, motion), atol=0.01, rtol=0
    )
    assert packed.wanted == plain.wanted and processor.decode(plain.wanted) == "right</s>left</s>a pan</s>"
    assert thinned.size + 12 == packed.size < plain.size - 2 * 16


def test_a_model_of_another_family_is_trained_too(train, tmp_path):
    model = tiny_models.save_qwen_vl(tmp_path / "qwen")
    assert json.loads(train("motion", "--model", model, "--steps", 2).stdout)["base_model"] == str(model)
    assert all(weight.any() for weight in load_file(tmp_path / "out" / LORA).values())
    assert (
        "reads text only"
        in train("motion", "--model", tiny_models.save_llama(tmp_path / "text"), out="b").stderr
    )


@pytest.mark.parametrize("way", staged_moves.DIRECTIONS)
def test_a_staged_move_is_measured_as_its_label_says(way):
    block = STAGE.measure(Move((0.1, 0, 0, 0), 0.2 * staged_moves.DIRECTIONS[way]), np.random.default_rng(0))
    assert block.camera.labels == ("pan_right",)
    assert complex(block.regions[0].dx, block.regions[0].dy) == pytest.approx(
        0.2 * staged_moves.DIRECTIONS[way], abs=0.06
    )


@pytest.mark.parametrize("count", range(2, 9))
def test_a_joins_window_holds_its_own_shot_and_no_other(count):
    videos = [[joins.Shot([bytes([n]), bytes([n])], [f"{n}"])] for n in range(count)]
    for seed in range(30):
        sequence = joins.join(videos, 8, np.random.default_rng(seed))
        assert len(sequence.frames) == 8 and sequence.queries
        for query in sequence.queries:
            (window,) = query.windows
            inside = [frame for frame in sequence.frames if window.holds(frame.time_s)]
            assert inside and inside == [
                frame for frame in sequence.frames if frame.jpeg[0] == int(query.text)
            ]
            assert window.length_s < sequence.span.length_s / 5


@pytest.mark.parametrize("count", [*range(4, 13), 200])
def test_more_videos_never_move_a_trained_one_into_the_held_out(count):
    split, larger = (dataset.Split.of(range(n), 2) for n in (max(count, 8), count + 9))
    assert not {*split.training} & {*larger.held_out}
    split = dataset.Split.of(range(count), 2)
    assert sorted(split.training + split.held_out) == [*range(count)]
    assert min(len(split.training), len(split.held_out)) >= 2


def test_an_interrupted_run_ends_as_a_whole_one_does(train, tmp_path, monkeypatch):
    whole = train("motion", out="whole")
    report = json.loads(whole.stdout)
    assert "Skipping" in whole.stderr and "step 4 of 4" in whole.stderr
    assert report == json.loads((tmp_path / "whole" / "report.json").read_text())
    assert 0 <= report["before"] <= 1 and 0 <= report["after"] <= 1
    assert sorted(report["training_videos"] + report["held_out_videos"]) == [f"{n}.mp4" for n in range(4)]
    assert Adapter.open(tmp_path / "whole").name == report["name"]

    forward, calls = TrainableModel.forward, []

    def stop_at_the_third(trainable, batch):
        calls.append(batch)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return forward(trainable, batch)

    monkeypatch.setattr(TrainableModel, "forward", stop_at_the_third)
    assert train("motion").exit_code != 0
    (tmp_path / "out" / "work" / "checkpoint-4").mkdir()
    (tmp_path / "out" / "work" / "checkpoint-4" / "trainer_state.json").write_text('{"cut sh')
    assert "another task, model, seed" in train("motion", "--seed", 1).stderr
    assert train("motion").exit_code == 0 and len(calls) == 5
    for file in (LORA, TOKENIZER):
        torch.testing.assert_close(*(load_file(tmp_path / out / file) for out in ("whole", "out")))
    assert all(weight.any() for weight in load_file(tmp_path / "out" / LORA).values())
    assert "has had 4 steps" in train("motion", "--steps", 3).stderr


def test_grounding_is_scored_beside_its_rivals(train):
    report = json.loads(train("grounding").stdout)
    scores = report["scores"]
    assert scores["coverage"] < 0.2 < 0.5 < scores["ceiling"]
    assert 0.1 < scores["best_constant"] < 1 and 0 <= scores["scoring"] <= scores["ceiling"] + 0.1
    assert (report["before"], report["after"]) == (scores["untuned"], scores["tuned"])


ROW = {"question": "Which way?", "options": ["left", "right"], "answer": "B", "windows": [[0.5, 1.0]]}


@pytest.mark.parametrize("task", ["motion", "grounding"])
def test_the_users_own_rows_are_learnt_and_held_out_by_video(train, task):
    rows = [ROW | {"video": name} for name in ("0.mp4", "copy.mp4", "1.mp4")]
    report = json.loads(train(task, rows=rows).stdout)
    assert report["labels"] == "given"
    assert report["questions"] == {"0.mp4": 2, "1.mp4": 1}[report["held_out_videos"][0]]


@settings(derandomize=True, deadline=None)
@given(st.floats(1, 10_000), st.floats(0, 0.99), st.floats(1, 300), st.integers(8, 64), st.integers())
def test_a_rows_stretch_shows_its_window(duration_s, at, length_s, frames, name):
    row = Question(id=name, video="a", question="q", windows=[(at * duration_s, at * duration_s + length_s)])
    source = SimpleNamespace(info=SimpleNamespace(duration_s=duration_s))
    span, window = labelled._stretch(source, row, frames), Span(*row.windows[0]).within(Span(0, duration_s))
    assert (
        0 <= span.start_s <= window.start_s + 1e-6 and window.end_s - 1e-6 <= span.end_s <= duration_s + 1e-6
    )
    assert span.length_s / frames <= max(window.length_s, 1) + 1e-6


@pytest.mark.parametrize(
    ("task", "change", "cause"),
    [
        ("motion", {"answer": None}, "question 2 needs an answer"),
        ("grounding", {"windows": None}, "question 2 needs windows"),
        ("grounding", {"windows": [[500, 900]]}, "past the end of 1.mp4"),
        ("motion", {"video": "absent.mp4"}, "absent.mp4 is not in"),
        ("motion", {"video": "broken.mp4"}, "broken.mp4: "),
        ("motion", {"video": "copy.mp4"}, "at least 2 different videos"),
        ("motion", {"anwser": "B"}, "line 2: anwser"),
    ],
)
def test_a_bad_row_is_named_before_any_work(train, tmp_path, task, change, cause):
    result = train(task, rows=[ROW | {"video": "0.mp4"}, ROW | {"video": "1.mp4"} | change])
    assert result.exit_code == 1 and cause in result.stderr
    assert not (tmp_path / "out").exists()


def test_a_folder_of_other_files_is_left_alone(train, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "README.md").write_text("mine")
    assert "Give --out a new folder" in train("motion").stderr
    assert [file.name for file in (tmp_path / "out").iterdir()] == ["README.md"]
