"""The tool loop on servers that lack something."""

import json

from tests.fakes import ScriptedEndpoint, fake_models
from tests.gateway import colour_video, gateway, settings_for, upload
from tests.providers import error, image_count, text_of
from tests.replies import windows


def test_a_server_without_tool_calls_gets_them_through_json_and_a_blind_reasoner_gets_words(tmp_path):
    endpoint = ScriptedEndpoint("scripted-70B")
    answer = {"verdict": "answered", "answer": "Blue.", "citations": [{"evidence": 3}]}
    turns = [("read", {}), ("answer", answer)]

    def script(body):
        if "tools" in body:
            return error(400, '"auto" tool choice requires --enable-auto-tool-choice to be set')
        if body["messages"][0]["role"] == "system":
            assert not image_count(body) and "A blue scene." in text_of(body)
            name, arguments = turns.pop(0)
            return json.dumps({"calls": [{"tool": name, "arguments": arguments}]})

    with gateway(settings_for(tmp_path / "data", reasoning_images=False), fake_models(endpoint)) as client:
        video = upload(client, colour_video(tmp_path / "blue.mp4", ["blue"])).json()
        endpoint.script = script
        reply = client.post("/ask", json={"video_id": video["id"], "question": "what colour"}).json()
    assert (reply["answer"], windows(reply), turns) == ("Blue.", [(0, 4)], [])
    assert sum("tools" in body for body in endpoint.requests) == 1
