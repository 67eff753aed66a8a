"""How long ingest and questions wait on a scripted large model of fixed latency, as concurrency doubles."""

import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.harness.bench import Bench
from services.settings import ROLES, AgentSettings
from tests.fakes import COLOURS, ScriptedEndpoint, default_reply, fake_models
from tests.gateway import colour_video, ended, gateway, settings_for, upload

LATENCY_S = 0.25
TABLE = f"Seconds of waiting on an endpoint that takes {LATENCY_S} s a call"
LIMITS = (2, 4, 8)
SHOTS, SHOT_S = 16, 56
ASKERS = 16


class WatchedEndpoint(ScriptedEndpoint):
    """Counts the seconds in which it held at least one call. No two of its summaries are the same."""

    def __init__(self, model):
        super().__init__(model, latency_s=LATENCY_S)
        self.waited_s, self._held, self._since = 0.0, 0, 0.0
        self.script = self._numbered

    def _numbered(self, body):
        reply = default_reply(body)
        return f"{reply} {time.monotonic_ns()}" if reply.endswith("scene.") else reply

    async def handle(self, request):
        self._since = self._since if self._held else time.monotonic()
        self._held += 1
        try:
            return await super().handle(request)
        finally:
            self._held -= 1
            self.waited_s += 0 if self._held else time.monotonic() - self._since

    def during(self, name, work, *arguments):
        self.waited_s, self.requests = 0.0, []
        work(*arguments)
        return {name: self.waited_s, f"{name}: calls": len(self.requests)}


def concurrency(bench: Bench) -> None:
    """Each limit names another model, so that a retry of the ingest makes all of its calls again."""
    if not bench.ledger.lacks(TABLE, *map(str, LIMITS)):
        return
    folder = bench.emptied("concurrency")
    clip = colour_video(folder / "clip.mp4", list(COLOURS) * (SHOTS // len(COLOURS)), shot_s=SHOT_S)
    with gateway(settings_for(folder / "data"), fake_models(ScriptedEndpoint())) as client:
        video_id = upload(client, clip).json()["id"]

    def ingest():
        client.post(f"/videos/{video_id}/retry").raise_for_status()
        ended(client, video_id)

    def ask(question, strategy="auto"):
        body = {"video_id": video_id, "question": question, "strategy": strategy}
        client.post("/ask", json=body).raise_for_status()

    def ask_at_once(question):
        with ThreadPoolExecutor(ASKERS) as askers:
            list(askers.map(ask, [question] * ASKERS))

    for limit in LIMITS:
        agent = AgentSettings(base_url="http://127.0.0.1:9/v1", concurrency=limit)  # the transport answers
        endpoint = WatchedEndpoint(f"scripted-{10 * limit}B")
        settings = settings_for(folder / "data", agents=dict.fromkeys(ROLES, agent))
        with gateway(settings, fake_models(endpoint)) as client:
            figures = endpoint.during("ingest", ingest)
            figures |= endpoint.during("askers", ask_at_once, "When is the blue wall visible?")
            figures |= endpoint.during("one count", ask, "How many times does the blue wall appear?")
            figures |= endpoint.during("one gopagen", ask, "What is on the blue wall?", "gopagen")
        bench.ledger.add(TABLE, str(limit), figures)
