import importlib
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import closing

import psutil
import pytest
import typer
from PIL import Image
from typer.testing import CliRunner

from motion.errors import MediaError
from motion.pool import DecoderPool
from services.cli.motion import motion
from tests.clips import make_clip
from tests.motion.measure import measure


def test_a_crash_or_a_hang_fails_one_call_only():
    with closing(DecoderPool(2, patience_s=0.8)) as pool:
        bystander, crash = pool.submit(time.sleep, 0.4), pool.submit(signal.raise_signal, signal.SIGKILL)
        hang = pool.submit(time.sleep, 60)
        assert bystander.result() is None
        for failed in (crash, hang):
            with pytest.raises(MediaError, match="crashed"):
                failed.result()
        assert pool.submit(os.getpid).result() != os.getpid()
        with pytest.raises(ValueError, match="literal"):
            pool.submit(int, "x", base=10).result()


def test_decoders_do_not_run_on_the_copy_of_loky_in_joblib():
    importlib.import_module("joblib")
    with closing(DecoderPool(1)) as pool:
        assert not pool.submit(lambda: "joblib" in sys.modules).result()


def test_closing_ends_running_calls():
    pool = DecoderPool(1)
    decoder = psutil.Process(pool.submit(os.getpid).result())
    futures = [pool.submit(time.sleep, 600) for _ in range(2)]
    pool.close()
    assert all(future.done() for future in futures) and not decoder.is_running()


def test_decoders_skip_the_main_module_and_die_with_their_parent(tmp_path):
    (script := tmp_path / "unguarded.py").write_text(
        "import os, time\nfrom motion.pool import DecoderPool\npool = DecoderPool(1)\n"
        "print(pool.submit(os.getpid).result(), flush=True)\npool.submit(time.sleep, 600).result()\n"
    )
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE, env=environment) as parent:
        assert int(parent.stdout.readline()) != parent.pid
        parent.kill()
        assert parent.communicate(timeout=30)[0] == b""  # the pipe closes once every child has gone


def test_the_command(tmp_path):
    app, path = typer.Typer(), make_clip(tmp_path / "a: b.mp4", 1, pan=-0.1)
    app.command()(motion)

    def run(*arguments):
        return CliRunner().invoke(app, [str(argument) for argument in arguments])

    assert json.loads(run(path, "--json").stdout) == {"blocks": [block.reply() for block in measure(path)]}
    result = run(path, "--plot", tmp_path / "p.png", "--overlay", tmp_path / "o.jpg")
    assert "pan_left" in result.stdout and "The camera pans left" in result.stdout
    assert [Image.open(tmp_path / name).format for name in ("p.png", "o.jpg")] == ["PNG", "JPEG"]
    result = run(tmp_path / "p.png")
    assert result.exit_code == 1 and "not video" in result.stderr
