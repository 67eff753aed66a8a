"""`gopzoom eval` from its options to its summary, against a scripted service."""

import json
from contextlib import nullcontext
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from services.cli.evaluate import evaluate
from services.hosting.client import ServiceError

ROWS = [
    {"id": "choice", "options": ["x", "y"], "answer": "B", "windows": [[0, 4]], "kind": "detail"},
    {"id": "open", "answer": ["blue"], "windows": [[50, 60]], "kind": "detail"},
    {"id": "when", "windows": [[2, 12]], "kind": "when"},
    {"id": "absent", "absent": True, "kind": "[/absent]", "video": "b"},
]


class ScriptedClient:
    def __init__(self):
        self.asked, self.failing = [], set()

    def ingest(self, path):
        broken = path.read_bytes() == b"broken"
        return {"id": path.stem, "status": "failed" if broken else "ready", "error": "no picture"}

    def ask(self, **body):
        self.asked.append(body)
        if body["question"] in self.failing:
            raise ServiceError(502, "the model is down")
        return {
            "answer": "It is red.",
            "choice": "B" if body["options"] else None,
            "found": body["question"] != "absent",
            "complete": True,
            "citations": [{"start_s": 2, "end_s": 8}],
            "usage": {"frames": 4, "model_calls": 2, "prompt_tokens": 300, "completion_tokens": 9},
        }


@pytest.fixture
def client(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("deep").mkdir()
    Path("a.mp4").write_bytes(b"a")
    Path("deep/b.MKV").write_bytes(b"b")
    Path("q.jsonl").write_text(
        "\n".join(json.dumps({"video": "a.mp4", "question": r["id"]} | r) for r in ROWS)
    )
    client = ScriptedClient()
    monkeypatch.setattr("services.hosting.client.connect", lambda: nullcontext(client))
    return client


def run(*options):
    app = typer.Typer()
    app.command()(evaluate)
    return CliRunner().invoke(app, ["q.jsonl", *options], catch_exceptions=False)


def summary(*options):
    return json.loads(run("--json", *options).stdout)


def test_figures(client):
    figures = summary("--without", "motion")
    overall = figures["overall"]
    assert (overall["accuracy"]["hits"], overall["accuracy"]["of"]) == (2, 3)
    assert (overall["citation_overlap"]["hits"], overall["citation_overlap"]["of"]) == (2, 3)
    assert overall["miou"] == pytest.approx(0.6)
    assert [rate["rate"] for rate in overall["recall"].values()] == [1, 1, 0]
    assert [rate["rate"] for rate in overall["not_found"].values()] == [1, 0]
    assert overall["mean_usage"]["frames"] == 4
    assert figures["by_kind"]["detail"]["accuracy"]["rate"] == 0.5
    assert figures["by_kind"]["when"]["median_seconds"]["multiple_choice"] is None
    assert client.asked[0] == {
        "question": "choice",
        "video_id": "a",
        "options": ["x", "y"],
        "strategy": "auto",
        "without": ["motion"],
    }


def test_tables_show_kinds_as_text(client):
    result = run()
    assert result.exit_code == 0
    assert "[/absent]" in result.stdout and "67% of 3" in result.stdout


@pytest.mark.parametrize("lost_bytes", [1, 40])
def test_a_torn_last_line_is_asked_again(client, lost_bytes):
    run()
    results = Path("results.jsonl")
    results.write_bytes(results.read_bytes()[:-lost_bytes])
    assert summary()["overall"]["questions"] == 4
    assert [body["question"] for body in client.asked[4:]] == ["absent"]
    assert len([json.loads(line) for line in results.read_text().splitlines()]) == 4


def test_a_larger_limit_asks_only_the_new_questions(client):
    assert summary("--limit", "2")["not_asked"] == 2
    run()
    assert summary("--kind", "when")["overall"]["questions"] == 1
    assert len(client.asked) == 4


def test_failures_are_shown_and_retried(client):
    client.failing = {"open"}
    Path("deep/b.MKV").rename("b.partial")
    result = run()
    assert result.exit_code == 1
    assert "the model is down" in result.stdout and "The video b is not in" in result.stdout
    Path("b.mp4").write_bytes(b"broken")
    assert "no picture" in summary()["errors"][1]["error"]
    client.failing, client.asked = set(), []
    Path("b.mp4").write_bytes(b"b")
    assert summary()["errors"] == []
    assert [body["question"] for body in client.asked] == ["open", "absent"]


def test_two_files_with_a_video_s_name_are_not_guessed_between(client):
    Path("b.webm").write_bytes(b"other")
    assert "both match b" in summary()["errors"][0]["error"]


@pytest.mark.parametrize(
    ("options", "changed", "cause"),
    [
        (["--strategy", "uniform"], None, "of auto, not of uniform"),
        (["--without", "reflection"], None, "not of auto without reflection"),
        ([], ("q.jsonl", '{"id": "new", "video": "a.mp4", "question": "?"}'), "other questions"),
        ([], ("a.mp4", "another video"), "a different file"),
        ([], ("results.jsonl", "my notes, with no line end"), "not a result"),
    ],
)
def test_runs_are_never_mixed(client, options, changed, cause):
    run("--limit", "3")
    if changed:
        Path(changed[0]).write_text(changed[1])
    before = Path("results.jsonl").read_bytes()
    result = run(*options)
    assert result.exit_code == 1 and cause in result.stderr
    assert Path("results.jsonl").read_bytes() == before
