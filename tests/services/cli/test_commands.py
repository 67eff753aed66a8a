"""The commands, with and without a gateway that owns the data folder."""

import errno
import json
import logging
import signal
import socket
import subprocess
import sys

import httpx2
import pytest
from typer.testing import CliRunner

from memory.errors import FolderError, UnknownVideoError
from services.cli import app
from services.hosting.client import ServiceError
from services.hosting.ownership import OwnedError, published
from services.hosting.serving import temporary_gateway
from services.settings import SettingsError
from services.wiring.runtime import Models
from tests.fakes import ScriptedEndpoint, fake_models, raising
from tests.gateway import client_of, colour_video, eventually, gateway, settings_for, srt, vector_ids
from tests.processes import ROOT, Site, end


@pytest.fixture
def models():
    return fake_models(ScriptedEndpoint())


@pytest.fixture
def settings(tmp_path, models, monkeypatch):
    settings = settings_for(tmp_path / "data")
    monkeypatch.setattr("services.settings.load_settings", lambda: settings)
    monkeypatch.setattr("services.hosting.client.load_settings", lambda: settings)
    monkeypatch.setattr(Models, "named_in", lambda _: models)
    # DBOS would keep a handler on the runner's standard error, which is closed after each command.
    monkeypatch.setattr(logging.getLogger("dbos"), "handlers", [logging.NullHandler()])
    return settings


@pytest.fixture(params=["alone", "with a gateway"])
def owner(request, settings, models):
    if request.param == "alone":
        yield
    else:
        with gateway(settings, models):
            yield


@pytest.fixture
def clip(tmp_path):
    (tmp_path / "films").mkdir()
    return colour_video(tmp_path / "films" / "a.mp4", ["red", "blue"])


def run(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)


def reply(*arguments):
    return json.loads(run(*arguments, "--json").stdout)


def test_from_ingest_to_removal(owner, settings, clip, tmp_path):
    assert "no videos" in run("list").stdout
    original = clip.read_bytes()
    clip.with_suffix(".srt").write_bytes(srt((1, 3, "A heron lands.")))
    assert "a.mp4 0:0" in run("ask", clip, "What is blue?", "--collection", "birds").stdout
    (video,) = reply("list", "--collection", "birds")["videos"]
    assert reply("ask", video["id"], "Is it red or blue?", "--option", "x", "--option", "y")["choice"]
    assert "A heron lands." in run("search", "heron").stdout
    assert reply("reindex") == reply("backup", tmp_path / "copy") == {"videos": 1}
    assert reply("search", "blue", "--video", video["id"])["hits"][0]["start_s"] == 4
    assert reply("remove", video["id"]) == {"removed": video["id"]}
    with pytest.raises((ServiceError, UnknownVideoError), match="no video"):
        run("remove", video["id"])
    assert reply("list") == {"videos": []} and clip.read_bytes() == original
    assert not list(settings.data_dir.glob("videos/*"))
    assert reply("search", "blue") == {"hits": []}
    assert not vector_ids(settings.data_dir)  # they went when the search's gateway started


def test_a_folder_carries_on_past_a_bad_file_and_skips_what_is_done(settings, models, clip, monkeypatch):
    films = clip.parent
    (films / "0-broken.mp4").write_text("not a video")
    (films / "notes.txt").write_text("not looked at")
    (films / "._a.mp4").write_text("hidden")
    (films / "more").mkdir()
    colour_video(films / "more" / "b.MKV", ["green"])
    with gateway(settings, models) as client:
        result = run("ingest", films, films / "missing.mp4", "--json")
        first = json.loads(result.stdout)
        assert result.exit_code == 1 and [video["name"] for video in first["videos"]] == ["a.mp4", "b.MKV"]
        assert [error["path"] for error in first["errors"]] == [
            f"{films}/0-broken.mp4",
            f"{films}/missing.mp4",
        ]

        (films / "0-broken.mp4").unlink()
        clip.with_suffix(".en.srt").write_bytes(srt((1, 2, "Added later.")))
        monkeypatch.setattr(settings, "max_upload_gb", 1e-9)  # so that sending a video again would fail
        again = reply("ingest", films, "--collection", "all")["videos"]
        assert [(v["id"], v["collection"]) for v in again] == [(v["id"], "all") for v in first["videos"]]
        more = reply("ingest", clip, "--collection", "best")["videos"]
        assert more[0]["collections"] == ["all", "best"] and "[all]  [best]" in run("list").stdout
        assert "Added later." in client.get(f"/videos/{again[0]['id']}/transcript").text


def test_reindex_mends_a_damaged_index_but_leaves_a_newer_folder_alone(settings, clip):
    run("ingest", clip)
    before = vector_ids(settings.data_dir)
    (settings.data_dir / "chroma" / "chroma.sqlite3").write_bytes(b"damaged" * 1000)
    assert reply("reindex") == {"videos": 1}
    assert vector_ids(settings.data_dir) == before
    (settings.data_dir / "FORMAT").write_text("99\n")
    with pytest.raises(FolderError):
        run("reindex")
    assert vector_ids(settings.data_dir) == before


def test_bad_arguments_name_their_cause(settings, clip, tmp_path):
    (tmp_path / "empty").mkdir()
    cases = {
        "question is empty": ("ask", clip, " "),
        "no file": ("ask", "missing.mp4", "Why?"),
        "no media files": ("ingest", tmp_path / "empty"),
        "one file": ("ingest", clip, clip, "--subtitles", clip),
    }
    for cause, arguments in cases.items():
        result = run(*arguments)
        assert result.exit_code == 2 and cause in result.stderr
    with pytest.raises(SettingsError, match="no library"):
        run("backup", tmp_path / "copy")


def test_serve_and_worker_refuse_what_is_unsafe_or_cannot_work(settings, models, monkeypatch):
    monkeypatch.setattr("services.monitoring.logs.configure_logging", lambda *_: None)
    monkeypatch.setattr(
        "services.hosting.serving._gateway", None
    )  # so that a broken check could open no port
    cases = {"API_KEY": ["serve", "--host", "0.0.0.0"], "DATABASE_URL": ["serve", "--no-ingest"]}
    for cause, arguments in (cases | {"PostgreSQL": ["worker"]}).items():
        with pytest.raises(SettingsError, match=cause):
            run(*arguments)
    monkeypatch.setattr(settings, "allowed_hosts", "films.example")
    with pytest.raises(SettingsError, match=r"ALLOWED_HOSTS.*API_KEY"):
        run("serve")


def test_ingest_names_an_outage_at_once_and_leaves_the_video_queued(settings, clip, monkeypatch):
    monkeypatch.setattr("services.ingest.patience.PATIENCE_S", 1)
    monkeypatch.setattr("services.ingest.jobs.Jobs._require_space", raising(OSError(errno.ENOSPC, "Full")))
    result = run("ingest", clip)
    assert result.exit_code == 1 and "Waiting: a.mp4: The data folder's disk is full" in result.stderr
    assert "stays in the queue" in result.stderr and "waiting" in run("list").stdout


def test_serve_reports_a_busy_port_and_a_busy_folder(settings, models, monkeypatch):
    monkeypatch.setattr("services.monitoring.logs.configure_logging", lambda *_: None)
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SettingsError, match="--port"):
        run("serve", "--port", taken.getsockname()[1])
    with temporary_gateway(settings, models, ingests=False) as address:
        with pytest.raises(OwnedError, match=address.url):
            run("serve", "--port", 0)
        assert published(settings.data_dir) == address


def test_search_starts_no_model_server(settings, monkeypatch):
    monkeypatch.setattr(settings, "agents", {role: type(agent)() for role, agent in settings.agents.items()})
    monkeypatch.setattr("services.model_server.process.ModelServer.start", None)
    assert run("search", "heron").stdout == "Nothing found.\n"


@pytest.mark.parametrize(
    ("arguments", "unused"),
    [
        (["--help"], {"numpy", "sqlalchemy", "pydantic"}),
        (["list"], {"chromadb", "av"}),
        (["remove", "nothing"], {"chromadb", "av"}),
    ],
)
def test_commands_without_models_load_little(arguments, unused):
    program = [sys.executable, "-X", "importtime", "-c", "from services.cli import main; main()"]
    result = subprocess.run([*program, *arguments], cwd=ROOT, capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in loaded and not loaded & {*unused, "torch", "fastapi", "dbos", "openai"}
    assert "Traceback" not in result.stderr and result.returncode == ("remove" in arguments)


def test_two_ingests_at_once_outlast_an_owner_that_does_not_ingest(clip, models, tmp_path):
    clips = [clip, colour_video(tmp_path / "b.mp4", ["green"] * 20)]
    with Site(tmp_path / "site") as site:
        with temporary_gateway(settings_for(site.data_dir), models, ingests=False) as address:
            commands = [site.start("ingest", path, "--json") for path in clips]
            with client_of(address) as client:
                eventually(lambda: len(client.get("/videos").json()["videos"]) == 2)
        replies = [json.loads(command.communicate(timeout=90)[0]) for command in commands]
        assert [found["videos"][0]["status"] for found in replies] == ["ready", "ready"]
        assert [command.returncode for command in commands] == [0, 0]


def test_the_key_guards_the_gateway_and_stays_out_of_the_log(tmp_path):
    with Site(tmp_path, GOPZOOM_API_KEY="sesame", GOPZOOM_ALLOWED_HOSTS="films.example") as site:
        process, client = site.serve("--json")
        assert (site.data_dir / "owner.json").stat().st_mode & 0o077 == 0
        assert client.get("/videos", headers={"host": "films.example"}).status_code == 200
        refusal = httpx2.get(client.base_url.join("/videos?key=sesame"), trust_env=False)
        assert refusal.status_code == 401
        end(process, signal.SIGTERM)
        subjects = [json.loads(line)["subject"] for line in site.log().splitlines()]
        assert f"request {refusal.headers['x-request-id']}" in subjects and "sesame" not in site.log()
