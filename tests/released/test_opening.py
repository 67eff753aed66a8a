"""A data folder that an earlier version wrote opens whole. `make.py` makes such a folder."""

import json
import tarfile
from pathlib import Path

import pytest

from memory.catalog.database import open_database
from tests.fakes import ScriptedEndpoint, colour_of, fake_models
from tests.gateway import ended, gateway, settings_for
from tests.memory.schema import differences
from tests.released.make import replies


def as_far_as(old, new):
    """The new reply without the fields that have been added since."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {name: as_far_as(old[name], value) for name, value in new.items() if name in old}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [as_far_as(*pair) for pair in zip(old, new, strict=True)]
    return pytest.approx(new, abs=1e-3) if isinstance(new, float) else new


@pytest.mark.parametrize("commit", ["c0f045c"])
def test_an_earlier_folder_opens_whole(commit, tmp_path):
    with tarfile.open(Path(__file__).with_name(f"{commit}.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    known, settings = json.loads((tmp_path / "known.json").read_text()), settings_for(tmp_path / "data")
    with gateway(settings, fake_models(ScriptedEndpoint())) as client:
        assert as_far_as(known["replies"], replies(client, known["ready"])) == known["replies"]
        assert ended(client, known["unfinished"])["status"] == "ready"
        videos = {
            v["name"]: (v["collections"], v["answerable"]) for v in client.get("/videos").json()["videos"]
        }
        assert videos == {
            "door.mp4": (["front door"], True),
            "loose.mp4": ([], True),
            "failed.mp4": (["yard"], False),
            "unfinished.mp4": (["yard"], True),
        }
        client.post(f"/videos/{known['failed']}/retry").raise_for_status()
        assert ended(client, known["failed"])["status"] == "ready"

        door = known["ready"][0]
        for route in ("frame", "thumbnail"):
            assert colour_of(client.get(f"/videos/{door}/{route}?time_s=4").content) == "blue"
        reply = client.post("/ask", json={"question": "What is green?", "collection": "front door"}).json()
        assert reply["complete"] and reply["citations"][0]["video_id"] == door
        assert client.delete(f"/videos/{door}").status_code == 204
        assert client.get("/videos?collection=front door").json() == {"videos": []}
    assert differences(open_database(settings.catalog_url)) == []
