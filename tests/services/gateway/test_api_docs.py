"""The HTTP reference and the OpenAPI document are whole, and their examples run."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

from tests.fakes import ScriptedEndpoint, fake_models
from tests.gateway import colour_video, ended, gateway, settings_for, srt, upload

REFERENCE = (Path(__file__).parents[3] / "docs" / "api.md").read_text(encoding="utf-8")
SUBTITLES = srt((0, 2, "<v Speaker 1>Good morning."))


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with gateway(settings_for(tmp_path_factory.mktemp("data")), fake_models(ScriptedEndpoint())) as client:
        yield client


@pytest.fixture(scope="module")
def document(client):
    return client.get("/openapi.json").json()


@pytest.fixture
def clip(tmp_path):
    (tmp_path / "video.srt").write_bytes(SUBTITLES)
    return colour_video(tmp_path / "video.mp4", ["blue", "red"])


def operations(document):
    return [(m.upper(), path, op) for path, methods in document["paths"].items() for m, op in methods.items()]


def run_examples(language, command, client, folder):
    script = "\n".join(re.findall(rf"^```{language}\n(.*?)^```", REFERENCE, re.MULTILINE | re.DOTALL))
    key = client.headers["authorization"].removeprefix("Bearer ")
    env = os.environ | {"URL": str(client.base_url).rstrip("/"), "KEY": key, "no_proxy": "*"}
    result = subprocess.run(
        [*command, script], cwd=folder, env=env, capture_output=True, text=True, timeout=300
    )
    assert result.returncode == 0, result.stdout[-500:] + result.stderr
    return result.stdout


@pytest.mark.skipif(not all(map(shutil.which, ["bash", "curl", "jq"])), reason="needs bash, curl and jq")
def test_the_curl_examples_run(client, clip):
    output = run_examples("sh", ["bash", "-euo", "pipefail", "-c"], client, clip.parent)
    for expected in (
        '"found": true',
        "event: answer",
        "WEBVTT",
        "Good morning.",
        '"collection":"front door"',
    ):
        assert expected in output
    assert (clip.parent / "copy.mp4").read_bytes() == clip.read_bytes()
    assert (clip.parent / "frame.jpg").read_bytes().startswith(b"\xff\xd8")


def test_the_python_examples_run(client, clip):
    output = run_examples("python", [sys.executable, "-c"], client, clip.parent)
    assert re.search(r"^\d\.\d to \d\.\d s: ", output, re.MULTILINE)
    assert "\nstep " in output
    assert "\nerror " not in output


def test_the_reference_names_every_route_parameter_and_field(document):
    routes = {f"{method} {path.replace('video_id', 'id')}" for method, path, _ in operations(document)}
    assert routes == set(re.findall(r"`((?:GET|POST|PUT|PATCH|DELETE) /[\w/{}]+)`", REFERENCE))
    names = {parameter["name"] for *_, op in operations(document) for parameter in op.get("parameters", [])}
    for schema in document["components"]["schemas"].values():
        names |= set(schema.get("properties", []))
    assert names - set(re.findall(r"`(\w+)[`=]", REFERENCE)) == set()


def test_every_call_is_described_and_its_example_reply_fits_its_schema(document):
    for method, path, operation in operations(document):
        assert operation.get("description"), (method, path)
        assert all(parameter["description"] for parameter in operation.get("parameters", [])), (method, path)
        if reply := operation["responses"].get("200", {}).get("content", {}).get("application/json"):
            assert "example" in reply, (method, path)
            jsonschema.validate(reply["example"], reply["schema"] | {"components": document["components"]})


def test_the_example_of_every_call_works(client, document, clip):
    video_id = upload(client, clip).json()["id"]
    files = {
        "multipart/form-data": {"files": {"file": (clip.name, clip.read_bytes())}},
        "application/octet-stream": {"content": SUBTITLES},
    }
    last = ("DELETE", "/videos/{video_id}")
    for method, path, operation in sorted(operations(document), key=lambda call: call[:2] == last):
        ended(client, video_id)
        parameters = operation.get("parameters", [])
        request = {
            "params": {p["name"]: p["example"] for p in parameters if p["in"] == "query" and "example" in p}
        }
        for kind, body in operation.get("requestBody", {}).get("content", {}).items():
            name = body["schema"].get("$ref", "").rpartition("/")[2]
            request |= files.get(kind) or {"json": document["components"]["schemas"][name]["examples"][0]}
        response = client.request(method, path.format(video_id=video_id), **request)
        assert response.is_success, (method, path, response.text)
        if example := operation["responses"].get("200", {}).get("content", {}).get("application/json"):
            assert response.json().keys() == example["example"].keys(), (method, path)
