"""A real editor and a real browser side by side on a virtual display. Each can say which lines it shows."""

import json
import os
import shutil
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from playwright.sync_api import Page, sync_playwright

SIZE = (1920, 1080)
EDITOR_PX = 1120
PATIENCE_S = 60
VIMRC = """
set nocompatible number nowrap noswapfile laststatus=2 ruler belloff=all scrolloff=0 cursorline
set guifont=DejaVu\\ Sans\\ Mono\\ {points} guioptions=mT guicursor+=a:blinkon0 guiheadroom=0
syntax on
colorscheme {theme}
"""
EDITOR_LINES = """
map(getwininfo(), {_, w -> map(getbufline(w.bufnr, w.topline, w.botline), 'v:val[:w.width-w.textoff-1]')})
"""
BROWSER_LINES = """async () => {
    await new Promise(drawn => requestAnimationFrame(() => requestAnimationFrame(drawn)));
    return [...document.querySelectorAll("[data-kind]")].filter(line => {
        const box = line.getBoundingClientRect();
        return box.top >= 0 && box.bottom <= innerHeight;
    }).map(line => [line.dataset.kind, line.textContent]);
}"""


@contextmanager
def running(*command: str, **options: Any) -> Iterator[subprocess.Popen]:
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def virtual_display() -> Iterator[str]:
    screen = f"{SIZE[0]}x{SIZE[1]}x24"
    with running("Xvfb", "-displayfd", "1", "-screen", "0", screen, stdout=subprocess.PIPE) as server:
        yield f":{int(server.stdout.readline())}"


class Editor:
    """gVim, driven through its JSON channel."""

    def __init__(self, connection: socket.socket) -> None:
        self._channel = connection.makefile("rw")

    def value(self, expression: str) -> Any:
        print(json.dumps(["expr", expression.strip(), -1]), file=self._channel, flush=True)
        return json.loads(self._channel.readline())[1]

    def run(self, *commands: str) -> None:
        self.value(f"execute({json.dumps([*commands, 'redraw'])})")

    def lines(self) -> list[tuple[str, str]]:
        files, code = self.value(EDITOR_LINES)
        return [*(("furniture", line) for line in files), *(("code", line) for line in code)]


@contextmanager
def open_editor(display: str, folder: Path, theme: str, points: int) -> Iterator[Editor]:
    """With the folder's files listed in a pane at the left."""
    names = sorted(path.name for path in folder.glob("*.py"))
    (folder / "Explorer").write_text("\n".join(names) + "\n")
    (folder / "vimrc").write_text(VIMRC.format(theme=theme, points=points))
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(PATIENCE_S)
        connect = f"autocmd GUIEnter * let g:driver = ch_open('127.0.0.1:{server.getsockname()[1]}')"
        command = ["gvim", "-f", "-u", "vimrc", "-i", "NONE", "--cmd", connect, names[0]]
        with (
            running(*command, cwd=folder, env=os.environ | {"DISPLAY": display}, stdout=subprocess.DEVNULL),
            server.accept()[0] as link,
        ):
            link.settimeout(PATIENCE_S)
            editor = Editor(link)
            columns, rows = int(EDITOR_PX / (0.84 * points)), int((SIZE[1] - 80) / (1.64 * points))
            editor.run("winpos 0 0", f"set columns={columns} lines={rows}", "sleep 2")
            editor.run("topleft 22vsplit Explorer", "setlocal nonumber nocursorline", "wincmd l")
            yield editor


@contextmanager
def open_browser(display: str) -> Iterator[Page]:
    window = [f"--window-position={EDITOR_PX},0", f"--window-size={SIZE[0] - EDITOR_PX},{SIZE[1]}"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            headless=False,
            args=window,
            env=os.environ | {"DISPLAY": display},
        )
        yield browser.new_page(no_viewport=True)
        browser.close()


def browser_lines(page: Page) -> list[tuple[str, str]]:
    return [(kind, text) for kind, text in page.evaluate(BROWSER_LINES)]
