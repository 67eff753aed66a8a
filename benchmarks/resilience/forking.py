"""Starts gateways by forking a process that has imported their libraries, which is most of a start's time."""

import multiprocessing
import os
import runpy
import sys

from tests.processes import Site

LIBRARIES = ["services.cli", "services.hosting.serving", "openai.resources", "chromadb.api.rust", "__main__"]


class ForkingSite(Site):
    def start(self, *arguments):
        multiprocessing.set_forkserver_preload(LIBRARIES)
        process = _Process(target=_launch, args=[self.folder / "log", self.variables, *map(str, arguments)])
        process.start()
        self.callback(process.kill)
        return process


class _Process(multiprocessing.get_context("forkserver").Process):
    """With what `Site` uses of `Popen`."""

    def poll(self):
        return self.exitcode

    def wait(self, timeout_s):
        self.join(timeout_s)
        return self.exitcode


def _launch(log, variables, *arguments):
    os.setsid()
    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT), sys.stderr.fileno())
    os.environ.clear()
    os.environ.update(variables)
    sys.argv[1:] = arguments
    runpy.run_module("tests.launch", run_name="__main__")
