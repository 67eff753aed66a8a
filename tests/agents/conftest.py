"""A gateway that holds a video of coloured shots, with a model that can tell colours."""

import pytest

from tests.fakes import ScriptedEndpoint, fake_models
from tests.gateway import colour_video, gateway, settings_for, srt, upload
from tests.replies import SHOTS

CUES = [
    (1, 2, "Mind the gap."),
    (7, 8, "Mind the gap, I said, mind the gap."),
    (13, 15, "The permit number for the harbour is XK-42."),
]


@pytest.fixture(scope="module")
def model():
    return "scripted-500M"


@pytest.fixture(scope="module")
def served(model, tmp_path_factory):
    folder, endpoint = tmp_path_factory.mktemp("asking"), ScriptedEndpoint(model)
    with gateway(settings_for(folder / "data"), fake_models(endpoint)) as client:
        video = upload(client, colour_video(folder / "shots.mp4", SHOTS), subtitles=srt(*CUES)).json()
        client.patch(
            f"/videos/{video['id']}", json={"recorded_at": "2026-05-04T21:29:48+02:00"}
        ).raise_for_status()
        yield client, endpoint, video["id"]


@pytest.fixture
def endpoint(served):
    served[1].script = lambda body: None
    served[1].requests.clear()
    return served[1]


@pytest.fixture
def ask(served, endpoint):
    def ask(question, **body):
        response = served[0].post("/ask", json={"video_id": served[2], "question": question} | body)
        assert response.status_code == 200, response.text
        return response.json()

    return ask
