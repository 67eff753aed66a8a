"""Requests drawn from the OpenAPI document."""

import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

from benchmarks.resilience import PATIENCE_S, SAID
from tests.gateway import colour_video, upload
from tests.processes import Site


def schema(folder, options):
    """Schemathesis, with a real video's id and then with ids of its own. The gateway counts statuses."""
    with Site(folder) as site:
        _, client = site.serve()
        video_id = upload(client, colour_video(folder / "clip.mp4", ["red", "blue"]), subtitles=SAID).json()[
            "id"
        ]
        command = [
            Path(sys.executable).with_name("schemathesis"),
            "run",
            str(client.base_url.join("/openapi.json")),
        ]
        command += ["--checks", "not_a_server_error", "--phases", "examples,coverage,fuzzing"]
        command += ["--max-examples", str(options.examples), "--seed", str(options.seed)]
        known = f'[parameters]\n"path.video_id" = "{video_id}"\n"body.video_id" = "{video_id}"\n'
        codes = []
        for config, extra in ((known, ["--exclude-method", "DELETE"]), ("", [])):
            (folder / "schemathesis.toml").write_text(config)
            run = subprocess.run([*command, *extra], cwd=folder, stdout=sys.stderr, timeout=PATIENCE_S)
            codes.append(run.returncode)
        statuses = Counter()
        for status, count in re.findall(r'_count\{.*status="(\d+)"\} (\d+)', client.get("/metrics").text):
            statuses[status] += int(count)
        if any(status.startswith("5") for status in statuses):
            print(site.log(), file=sys.stderr)
    return {"exit_codes": codes, "statuses": dict(sorted(statuses.items()))}
