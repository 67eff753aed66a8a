"""The SDK's client talks to a real `gopzoom mcp` process, which finds the folder's gateway."""

import base64
import json
import sys
from pathlib import Path

import anyio
import pytest
from mcp import Client, StdioServerParameters

from tests.fakes import ScriptedEndpoint, colour_of, fake_models
from tests.gateway import colour_video, eventually, gateway, settings_for, srt

pytestmark = pytest.mark.anyio
ROOT = Path(__file__).parents[3]
LINES = [(second, second + 1, f"Line {second}." + " Words." * 400) for second in range(12)]


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module")
def endpoint():
    return ScriptedEndpoint()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("mcp")


@pytest.fixture(scope="module")
def http(folder, endpoint):
    with gateway(settings_for(folder / "data"), fake_models(endpoint)) as client:
        yield client


@pytest.fixture(scope="module")
async def assistant(http, folder):
    command = ["-c", "from services.cli import main; main()", "mcp"]
    env = {"GOPZOOM_DATA_DIR": str(folder / "data")}
    async with Client(
        StdioServerParameters(command=sys.executable, args=command, env=env, cwd=ROOT)
    ) as client:
        yield client


@pytest.fixture(scope="module")
async def video(assistant, folder):
    clip = colour_video(folder / "shots.mp4", ["blue", "red", "green"])
    (folder / "shots.srt").write_bytes(srt(*LINES))
    return await call(assistant, "ingest_video", path=str(clip), collection="tests", wait_s=300)


async def call(assistant, tool, progress=None, **arguments):
    result = await assistant.call_tool(tool, arguments, progress_callback=progress)
    assert not result.is_error, result.content
    return json.loads(result.content[0].text)


async def test_tools_are_described_and_only_ingest_changes_anything(assistant):
    tools = (await assistant.list_tools()).tools
    assert [tool.name for tool in tools if not tool.annotations.read_only_hint] == ["ingest_video"]
    manual = (ROOT / "docs" / "web-and-mcp.md").read_text(encoding="utf-8")
    for tool in tools:
        assert tool.description
        assert all(f"`{name}`" in manual for name in [tool.name, *tool.input_schema["properties"]])


async def test_an_ingested_video_is_listed_and_summarised(assistant, video):
    assert video["status"] == "ready"
    assert (await call(assistant, "list_videos", collection="tests"))["videos"] == [video]
    assert (await call(assistant, "list_videos", collection="other"))["videos"] == []
    assert (await call(assistant, "get_video", video_id=video["id"]))["chapters"]


async def test_a_question_is_answered_with_progress_and_its_evidence_can_be_fetched(assistant, video):
    steps = []

    async def hear(progress, total, message):
        steps.append(progress)

    reply = await call(assistant, "ask", hear, question="Where is the red wall?", video_id=video["id"])
    assert reply["found"]
    assert reply["citations"][0]["start_s"] < 8 and reply["citations"][0]["end_s"] > 4
    assert steps and steps == sorted(set(steps))
    hit = (await call(assistant, "search", query="red", limit=1))["hits"][0]
    frame = await assistant.call_tool("get_frame", {"video_id": hit["video_id"], "time_s": hit["start_s"]})
    assert colour_of(base64.b64decode(frame.content[0].data)) == "red"


async def test_a_long_transcript_comes_in_parts_with_each_line_once(assistant, video):
    parts, start_s = [], 0
    while start_s is not None:
        reply = await call(assistant, "get_transcript", video_id=video["id"], start_s=start_s)
        parts.append([segment["text"] for segment in reply["segments"]])
        start_s = reply["next_start_s"]
    assert len(parts) > 1
    assert [text for part in parts for text in part] == [text for *_, text in LINES]


async def test_failures_name_their_cause(assistant, video, folder):
    for tool, arguments, cause in [
        ("ingest_video", {"path": "shots.mp4"}, "absolute path"),
        ("ingest_video", {"path": str(folder / "shots.srt")}, "neither picture nor sound|not video or audio"),
        ("get_video", {"video_id": "0123456789ab"}, "0123456789ab"),
        ("get_video", {"video_id": "a/source"}, "pattern"),
        ("get_frame", {"video_id": video["id"], "time_s": 99}, "ends at 12"),
        ("ask", {"question": " "}, "empty"),
    ]:
        result = await assistant.call_tool(tool, arguments)
        assert result.is_error
        assert any(words in result.content[0].text for words in cause.split("|")), result.content[0].text


async def test_cancelling_a_question_stops_its_work(assistant, video, http, endpoint, monkeypatch):
    monkeypatch.setattr(endpoint, "latency_s", 0.5)

    def metrics(prefix):
        return [line for line in http.get("/metrics").text.splitlines() if line.startswith(prefix)]

    answered = metrics("gopzoom_question_seconds_count")
    with anyio.CancelScope() as scope:

        async def cancel(*_):
            scope.cancel()

        await call(assistant, "ask", cancel, question="Where is the green door?", video_id=video["id"])
    await anyio.to_thread.run_sync(eventually, lambda: metrics("gopzoom_questions_running 0"))
    assert metrics("gopzoom_question_seconds_count") == answered


async def test_the_answer_engines_tools_are_offered_and_a_look_gives_frames(assistant, video):
    counted = await call(assistant, "find_all", video_id=video["id"], what="a red wall")
    assert [(item["start_s"], item["end_s"]) for item in counted["evidence"]] == [(4, 8)]
    look = await assistant.call_tool("look", {"video_id": video["id"], "start_s": 8, "frames": 2})
    assert [colour_of(base64.b64decode(p.data)) for p in look.content if p.type == "image"] == ["green"] * 2
    refused = await assistant.call_tool("read", {"video_id": video["id"], "start_s": 99})
    assert refused.is_error and "Nothing lies" in refused.content[0].text
