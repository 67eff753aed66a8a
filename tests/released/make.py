"""Makes a small data folder with the code of an earlier commit, and records what that code said of it.

python tests/released/make.py c0f045c        # writes tests/released/c0f045c.tar.xz

The pictures are synthetic and the models are the tests' fakes, both as they were at that commit.
"""

import json
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

HERE = Path(__file__).absolute().parent
QUERIES = ("green", "heron", "Überfall")


def replies(client, video_ids):
    """What a gateway says of these videos."""
    routes = ("", "/motion", "/memory", "/transcript")
    said = {path: client.get(path).json() for path in (f"/videos/{i}{r}" for i in video_ids for r in routes)}
    searches = [{"query": query} for query in QUERIES] + [{"query": "blue", "collection": "front door"}]
    searches.append({"moves_like": {"video_id": video_ids[0], "time_s": 1}})
    for body in searches:
        said[json.dumps(body)] = client.post("/search", json=body | {"video_ids": video_ids}).json()
    return said


def fill(folder):
    """Two ready videos, one with pages; one whose ingest failed; and one that was stopped in its ingest."""
    import httpx2

    from tests.fakes import ScriptedEndpoint, fake_models
    from tests.gateway import colour_video, eventually, gateway, settings_for, srt, upload

    endpoint, said = ScriptedEndpoint(), srt((1, 3, "A heron lands."), (4, 5, "Ein Überfall!"))
    with gateway(settings_for(folder / "data"), fake_models(endpoint)) as client:

        def add(name, colours, **fields):
            clip = colour_video(folder / f"{name}.mp4", colours, shot_s=3)
            return upload(client, clip, **fields).json()["id"]

        fields = {"collection": "front door", "recorded_at": "2026-05-01T08:00:00+02:00"}
        ready = [add("door", ["green", "blue"], subtitles=said, **fields), add("loose", ["blue"])]
        client.post("/ask", json={"video_id": ready[0], "question": "What is blue?", "strategy": "gopagen"})
        endpoint.script = lambda _: httpx2.Response(503, headers={"retry-after-ms": "1"})
        failed = add("failed", ["red"], collection="yard")
        endpoint.latency_s = 3600
        endpoint.requests.clear()
        unfinished = add("unfinished", ["yellow"], collection="yard", wait=False)
        eventually(lambda: endpoint.requests)
        known = {
            "ready": ready,
            "failed": failed,
            "unfinished": unfinished,
            "replies": replies(client, ready),
        }
    (folder / "known.json").write_text(json.dumps(known))


def pack(commit):
    def anonymous(member):
        return member.replace(uid=0, gid=0, uname="", gname="", deep=False)

    with tempfile.TemporaryDirectory() as code, tempfile.TemporaryDirectory() as folder:
        tree = subprocess.check_output(["git", "archive", commit], cwd=HERE.parents[1])
        subprocess.run(["tar", "-x"], input=tree, cwd=code, check=True)
        # ChromaDB writes out memory that it never set. With this, glibc sets it, so that it packs small.
        variables = os.environ | {"PYTHONPATH": code, "MALLOC_PERTURB_": "255"}
        subprocess.run(
            [sys.executable, HERE / "make.py", "fill", folder], cwd=code, env=variables, check=True
        )
        with tarfile.open(HERE / f"{commit}.tar.xz", "w:xz", preset=9) as archive:
            for name in ("known.json", "data"):
                archive.add(Path(folder, name), name, filter=anonymous)


if __name__ == "__main__":
    if sys.argv[1] == "fill":
        fill(Path(sys.argv[2]))
    else:
        pack(sys.argv[1])
