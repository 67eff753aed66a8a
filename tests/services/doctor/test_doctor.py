import base64
import io
import json
import math
import re
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from PIL import Image, ImageColor
from typer.testing import CliRunner

from memory.catalog.database import open_database
from memory.files.folder import DataFolder
from services.cli import app
from services.doctor.agent_checks import COLOURS
from services.doctor.system_checks import examine
from services.hosting.ownership import own
from tests.providers import DeepSeek, Ollama, Vllm, error, image_count, parts, text_of


def capable(body):
    text = text_of(body)
    if "red kite" in text:
        return '{"calls": [{"tool": "search", "arguments": {"query": "a red kite"}}]}'
    if "boat" in text:
        return "Marigold" if "Marigold" in text else "I do not know."
    if "JSON" in text:
        return '{"segments": [2]}'
    if urls := [part["image_url"]["url"] for part in parts(body) if "image_url" in part]:
        centre = Image.open(io.BytesIO(base64.b64decode(urls[0].partition(",")[2]))).getpixel((256, 144))
        colour = min(COLOURS, key=lambda name: math.dist(centre, ImageColor.getrgb(name)))
    else:
        colour = re.search(r"A (\w+) circle", text)[1]
    return option[1] if (option := re.search(rf"([A-D])\. {colour}", text)) else f"It is {colour}."


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("GOPZOOM_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("GOPZOOM_RESERVE_GB", "0")
    return tmp_path / "data"


@pytest.fixture
def problems(monkeypatch):
    """Runs the doctor, and gives what is not ok by the name of its check."""

    def run(server=None, **variables):
        server = server or Vllm(reply=capable)
        for name, value in {"AGENTS_BASE_URL": server.url, **variables}.items():
            monkeypatch.setenv(f"GOPZOOM_{name}", str(value))
        return {c.name: f"{c.status}: {c.detail}" for c in examine(server.transport) if c.status != "ok"}

    return run


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def test_a_sound_setup_passes_and_nothing_is_made(problems, folder):
    assert problems() == {}
    assert not folder.exists()


def test_a_reasoner_that_calls_no_tool_fails(problems):
    found = problems(Vllm(reply=lambda body: "I cannot." if "tools" in body else capable(body)))
    assert list(found) == ["tools"] and "tool parser" in found["tools"]


def test_it_works_while_a_gateway_owns_the_folder(problems, folder):
    with own(folder):
        DataFolder(folder)
        with open_database(f"sqlite:///{folder}/catalog.db").begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            assert problems() == {}


def test_an_agent_that_gets_no_frames_is_tried_with_text_alone(problems):
    server = Vllm(reply=capable)
    problems(server, REASONING_BASE_URL="http://far/v1")
    posts = [request for request in server.requests if request.method == "POST"]
    assert {post.url.host for post in posts} == {"far", "models"}
    assert {post.url.host for post in posts if image_count(json.loads(post.content))} == {"models"}


@pytest.mark.parametrize(
    ("server", "variables", "name", "words"),
    [
        (Vllm(reply=capable, max_images=0), {}, "image", "failed: The global agent failed"),
        (
            Vllm(reply=lambda b: "Red." if image_count(b) else capable(b)),
            {},
            "image",
            "vision-language model",
        ),
        (Vllm(listing=error(401, "Unauthorized")), {}, "model", "Correct its API_KEY"),
        (Vllm(reply=capable), {"GLOBAL_MODEL": "other"}, "image", "Check its MODEL"),
        (Vllm(reply=capable), {"AGENTS_CONTEXT_TOKENS": 99_000}, "context", "Lower CONTEXT_TOKENS"),
        (Vllm(reply=capable, always_thinks=True), {}, "thinking", "warning"),
        (Vllm(reply=lambda b: "2" if "JSON" in text_of(b) else capable(b)), {}, "json", "SIZE=small"),
        (DeepSeek(reply=capable), {}, "logprobs", "warning: None are usable"),
        (Ollama(reply=capable), {"AGENTS_CONTEXT_TOKENS": 16_384}, "context", "OLLAMA_CONTEXT_LENGTH"),
        (None, {"AGENT_MODEL": "x"}, "names", "Did you mean GOPZOOM_AGENTS_MODEL?"),
        (None, {"AGENTS_TIMEOUT_S": "soon"}, "values", "failed: GOPZOOM_AGENTS_TIMEOUT_S"),
        (None, {"RESERVE_GB": 1e9}, "folder", "Free some space"),
        (None, {"DATABASE_URL": "postgresql://me:pw@host:port/db"}, "database", "malformed"),
    ],
)
def test_one_fault_gives_one_finding_with_its_remedy(problems, server, variables, name, words):
    found = problems(server, **variables)
    assert list(found) == [name] and words in found[name]


def test_a_device_that_is_not_there_is_reported(problems):
    assert "failed: GOPZOOM_DEVICE is cuda:99, but torch finds" in problems(DEVICE="cuda:99")["device"]


def test_embedded_agents_on_windows_are_reported(monkeypatch):
    monkeypatch.setattr("services.model_server.process._CAN_PASS_SOCKETS", False)
    assert (examine()[-1].status, "not run on Windows" in examine()[-1].detail) == ("failed", True)


def test_ollama_passes_with_the_context_that_is_assumed_for_it(problems):
    assert problems(Ollama(reply=capable)) == {}


def test_a_damaged_library_is_reported(problems, folder):
    folder.mkdir()
    (folder / "FORMAT").write_text("999")
    (folder / "catalog.db").write_text("not a database" * 100)
    found = problems()
    assert "Upgrade gopzoom" in found["folder"] and "Restore a backup" in found["database"]


def test_a_file_in_place_of_the_folder_is_reported(problems, folder):
    folder.touch()
    assert "Cannot write" in problems()["folder"]


def test_dead_servers_are_reported_without_their_passwords(problems, closed_port):
    address = f"me:secret@127.0.0.1:{closed_port}"
    found = problems(DATABASE_URL=f"postgresql://{address}/db", CHROMA_URL=f"http://{address}")
    assert "Start PostgreSQL" in found["database"] and "cannot be reached" in found["chromadb"]
    assert "secret" not in str(found)


@pytest.mark.parametrize(("reply", "fails"), [(b'{"nanosecond heartbeat": 1}', False), (b"<html>", True)])
def test_chromadb_is_told_from_another_server(problems, reply, fails):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + reply)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        assert ("chromadb" in problems(CHROMA_URL=f"http://127.0.0.1:{server.server_port}")) is fails


@pytest.mark.parametrize(("reply", "code"), [(capable, 0), (lambda body: "Purple.", 1)])
def test_the_command_prints_text_or_json_and_exits_with_1_on_failure(monkeypatch, reply, code):
    server = DeepSeek(reply=reply)  # which earns a warning
    monkeypatch.setenv("GOPZOOM_AGENTS_BASE_URL", server.url)
    monkeypatch.setattr("services.doctor.system_checks.examine", lambda: examine(server.transport))
    text, as_json = (CliRunner().invoke(app, ["doctor", *options]) for options in ([], ["--json"]))
    assert (text.exit_code, as_json.exit_code) == (code, code)
    report = json.loads(as_json.stdout)
    assert report["ok"] is (code == 0)
    assert all(check["detail"] in text.stdout for check in report["checks"] if check["name"] != "folder")
