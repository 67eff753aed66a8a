import asyncio

import pytest

from agents.concurrency import once
from tests.fakes import ScriptedEndpoint, fake_models, parts_of
from tests.gateway import colour_video, gateway, settings_for, upload


@pytest.mark.parametrize(
    ("colours", "seen", "calls"),
    [(["red"] * 3, ["red"], 2), (["red", "blue", "red"], ["blue", "red"], 6)],
    ids=["one view", "a view that returns"],
)
def test_a_view_is_described_once_however_many_chapters_show_it(tmp_path, colours, seen, calls):
    endpoint = ScriptedEndpoint()
    endpoint.script = lambda body: "Walls." if "whole recording" in parts_of(body)[0] else None
    with gateway(settings_for(tmp_path / "data"), fake_models(endpoint)) as client:
        video = upload(client, colour_video(tmp_path / "a.mp4", colours, shot_s=30)).json()
        memory = client.get(f"/videos/{video['id']}/memory").json()
    assert [chapter["text"] for chapter in memory["chapters"]] == [f"A {name} scene." for name in colours]
    assert memory["summary"] and memory["title"]
    assert sorted(colour for body in endpoint.requests for colour in parts_of(body)[1]) == seen
    assert len(endpoint.requests) == calls


def test_shared_work_survives_the_caller_that_began_it():
    begun = []

    @once
    async def double(number):
        begun.append(number)
        await asyncio.sleep(0.01)
        return 2 * number

    async def race():
        first, *others = (asyncio.ensure_future(double(4)) for _ in range(3))
        await asyncio.sleep(0)
        first.cancel()
        return await asyncio.gather(*others)

    assert asyncio.run(race()) == [8, 8] and begun == [4, 4]
