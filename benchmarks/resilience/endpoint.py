"""The tests' scripted endpoint as a real server. Its arguments are a port and a delay in seconds."""

import signal
import socket
import sys
from contextlib import contextmanager, suppress

import httpx2
import uvicorn
from starlette.requests import Request
from starlette.responses import Response

from tests.fakes import ScriptedEndpoint
from tests.processes import ROOT, Server, Site, free_port


@contextmanager
def endpoint_site(folder, latency_s=0.0):
    """A `Site` whose agents call such a server, which it has as `endpoint`."""
    url = f"http://127.0.0.1:{(port := free_port())}/v1"

    def answers():
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
            return True

    command = [sys.executable, "-m", __name__, str(port), str(latency_s)]
    with (
        Server(url, command, answers, signal.SIGKILL, cwd=ROOT) as server,
        Site(folder, GOPZOOM_AGENTS_BASE_URL=url, LAUNCH_OWN_ENDPOINT="1") as site,
    ):
        site.endpoint = server.start()
        yield site


def main(port, latency_s):
    script = ScriptedEndpoint(latency_s=latency_s)

    async def app(scope, receive, send):
        request = Request(scope, receive)
        reply = await script.handle(
            httpx2.Request(request.method, str(request.url), content=await request.body())
        )
        script.requests.clear()
        await Response(reply.content, media_type=reply.headers["content-type"])(scope, receive, send)

    uvicorn.run(app, host="127.0.0.1", port=port, lifespan="off", log_level="critical")


if __name__ == "__main__":
    main(int(sys.argv[1]), float(sys.argv[2]))
