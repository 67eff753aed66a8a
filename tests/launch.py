"""`python -m tests.launch ...` is the `gopzoom` command with fake models.

Files in the folder that LAUNCH_CONTROL names steer and record it:
`embedded` gains this process's id for each chunk that it starts to embed,
and a chunk waits while `hold` exists and holds a number below the count of those lines.
LAUNCH_LATENCY_S delays each chunk and each model call; LAUNCH_LEASE_S shortens the workers' lease.
With LAUNCH_OWN_ENDPOINT, the agents call the address in their settings.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

from services.cli import main
from services.ingest import supervisor
from services.wiring.runtime import Models
from tests.fakes import ColourEmbedder, ScriptedEndpoint, Silent, WordEmbedder


class SteeredEmbedder(ColourEmbedder):
    def embed_pictures(self, jpegs):
        control = Path(os.environ["LAUNCH_CONTROL"])
        with (control / "embedded").open("a") as file:
            file.write(f"{os.getpid()}\n")
        count = len((control / "embedded").read_text().split())
        with suppress(FileNotFoundError):
            while count > int((control / "hold").read_text()):
                time.sleep(0.02)
        time.sleep(float(os.environ.get("LAUNCH_LATENCY_S", 0)))
        return super().embed_pictures(jpegs)


if __name__ == "__main__":
    endpoint = ScriptedEndpoint(latency_s=float(os.environ.get("LAUNCH_LATENCY_S", 0)))
    endpoint.script = lambda _: endpoint.requests.clear()
    transport = None if "LAUNCH_OWN_ENDPOINT" in os.environ else endpoint.transport
    models = Models(SteeredEmbedder(), WordEmbedder(), Silent(), Silent(), transport)
    Models.named_in = lambda _: models
    supervisor.LEASE_S = float(os.environ.get("LAUNCH_LEASE_S", supervisor.LEASE_S))
    main()
