"""gopzoom, PostgreSQL and a ChromaDB server as separate processes on loopback, with fake models."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx2
import psutil

from services.hosting.ownership import published, withdraw
from tests.gateway import client_of, eventually

ROOT = Path(__file__).parent.parent


class Site(ExitStack):
    """A data folder and the processes that use it, all of which end with it. See `tests.launch`."""

    def __init__(self, folder, **variables):
        super().__init__()
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.data_dir = folder, folder / "data"
        self.variables = {name: value for name, value in os.environ.items() if "GOPZOOM_" not in name} | {
            "GOPZOOM_DATA_DIR": str(self.data_dir),
            "GOPZOOM_AGENTS_BASE_URL": "http://127.0.0.1:9/v1",  # the fake transport answers
            "GOPZOOM_RESERVE_GB": "0",
            "GOPZOOM_BACKGROUND_PAGES": "false",
            "LAUNCH_CONTROL": str(folder),
            **variables,
        }

    def start(self, *arguments):
        """The process leads a group of its own, as a shell's job does."""
        process = subprocess.Popen(
            [sys.executable, "-m", "tests.launch", *map(str, arguments)],
            cwd=ROOT,
            env=self.variables,
            stdout=subprocess.PIPE,
            stderr=self.enter_context((self.folder / "log").open("a")),
            text=True,
            start_new_session=True,
        )
        self.enter_context(process)
        self.callback(process.kill)
        return process

    def serve(self, *arguments):
        """A gateway's process, and a client once it serves."""
        withdraw(self.data_dir)  # a killed gateway's address
        process = self.start("serve", "--port", 0, *arguments)
        eventually(lambda: published(self.data_dir) or process.poll() is not None)
        assert process.poll() is None, self.log()
        client = self.enter_context(client_of(published(self.data_dir)))
        client.get("/health").raise_for_status()
        return process, client

    def hold_after(self, chunks):
        (self.folder / "hold.part").write_text(str(chunks))
        (self.folder / "hold.part").replace(self.folder / "hold")

    def release(self):
        (self.folder / "hold").unlink()

    def embedded(self):
        """For each chunk that was begun, the id of its process."""
        path = self.folder / "embedded"
        return [int(line) for line in path.read_text().split()] if path.exists() else []

    def log(self):
        return (self.folder / "log").read_text()


def end(process, number):
    """Send a signal, wait until the process and all its children are gone, and return its exit code."""
    children = psutil.Process(process.pid).children(recursive=True)
    (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)  # Ctrl-C goes to the group
    code = process.wait(30)
    eventually(lambda: not any(map(_lives, children)), 30)
    return code


def _lives(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE


def postgres_programs():
    """The folder of `initdb`, which Debian keeps off the PATH, or None."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


class Server(ExitStack):
    """A program that serves at `url` while this is open, but for the times when it is `down`."""

    def __init__(self, url, command, answers, stop_signal, **options):
        super().__init__()
        self.url, self._command, self._answers = url, command, answers
        self._stop_signal, self._options = stop_signal, options | {"stdout": subprocess.DEVNULL}

    @contextmanager
    def down(self):
        self.close()
        yield
        self.start()

    def start(self):
        process = self.enter_context(subprocess.Popen(self._command, **self._options))
        self.callback(process.send_signal, self._stop_signal)
        eventually(self._answers)
        return self


@contextmanager
def postgres():
    """Yields a new `Server`. PostgreSQL refuses to run as root."""
    programs, port = postgres_programs(), str(free_port())
    with tempfile.TemporaryDirectory() as folder:
        options = {"cwd": folder, "stderr": subprocess.DEVNULL}
        if os.geteuid() == 0:
            shutil.chown(folder, "nobody")
            options["user"] = "nobody"
        create = [programs / "initdb", "-D", "data", "-U", "gopzoom", "-A", "trust", "-E", "UTF8", "-N"]
        subprocess.run(create, check=True, stdout=subprocess.DEVNULL, **options)
        run = [programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", ""]
        ready = [programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", port]
        url = f"postgresql://gopzoom@127.0.0.1:{port}/postgres"
        with Server(
            url, run, lambda: not subprocess.run(ready).returncode, signal.SIGINT, **options
        ) as server:
            yield server.start()


@contextmanager
def chroma_server(folder):
    """Yields a `Server`."""
    url = f"http://127.0.0.1:{(port := free_port())}"
    program = [sys.executable, "-c", "from chromadb.cli.cli import app; app()"]
    arguments = ["run", "--path", folder, "--host", "127.0.0.1", "--port", str(port)]

    def answers():
        with suppress(httpx2.TransportError):
            return httpx2.get(f"{url}/api/v2/heartbeat", trust_env=False).is_success

    with Server(url, [*program, *arguments], answers, signal.SIGKILL) as server:
        yield server.start()


@contextmanager
def shared_site(folder, **variables):
    """A `Site` on two servers, which it has as `database` and `chroma`."""
    with (
        postgres() as database,
        chroma_server(folder / "chroma-server") as chroma,
        Site(folder, GOPZOOM_DATABASE_URL=database.url, GOPZOOM_CHROMA_URL=chroma.url, **variables) as site,
    ):
        site.database, site.chroma = database, chroma
        yield site


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
