"""`python -m tests.launch ...` is the `gopzoom` command with fake models.

Files in the folder that LAUNCH_CONTROL names steer and record it:
`embedded` gains this process's id for each chunk that it starts to embed,
and a chunk waits while `hold` exists and holds a number below the count of those lines.
LAUNCH_LATENCY_S delays each chunk and each model call; LAUNCH_LEASE_S shortens the workers' lease.
LAUNCH_WIDTH pads the pictures' vectors to that length, so that they take the room that real ones do.
With LAUNCH_OWN_ENDPOINT, the agents call the address in their settings.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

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
        return _padded(super().embed_pictures(jpegs))

    def embed_texts(self, texts):
        return _padded(super().embed_texts(texts))


def _padded(vectors):
    return np.pad(vectors, [(0, 0), (0, max(0, int(os.environ.get("LAUNCH_WIDTH", 0)) - vectors.shape[1]))])


if __name__ == "__main__":
    endpoint = ScriptedEndpoint(latency_s=float(os.environ.get("LAUNCH_LATENCY_S", 0)))
    endpoint.script = lambda _: endpoint.requests.clear()
    transport = None if "LAUNCH_OWN_ENDPOINT" in os.environ else endpoint.transport
    models = Models(SteeredEmbedder(), WordEmbedder(), Silent(), Silent(), transport)
    Models.named_in = lambda _: models
    supervisor.LEASE_S = float(os.environ.get("LAUNCH_LEASE_S", supervisor.LEASE_S))
    main()
