"""Records step by step, so that a busy machine makes the same screencast as a quiet one."""

import json
import subprocess
import time
from itertools import islice
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from PIL import ImageGrab

from benchmarks.screencast import desktop
from benchmarks.screencast.script import STEP_RATE, Presenter, write_material

THEMES = ["desert", "morning", "slate"]
DRAWN_S = 0.04


def record(narration: Path, seconds: int, seed: int, out: Path) -> None:
    random = Random(seed)
    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as name, desktop.virtual_display() as display:
        write_material(folder := Path(name), random)
        with (
            desktop.open_editor(display, folder, THEMES[seed % len(THEMES)], 11 + seed % 2) as editor,
            desktop.open_browser(display) as page,
            subprocess.Popen(_encoding(narration, seconds, out), stdin=subprocess.PIPE) as encoder,
        ):
            shown = []
            for changed in islice(Presenter(editor, page, folder, random).steps(), seconds * STEP_RATE):
                if changed:
                    lines = {*editor.lines(), *desktop.browser_lines(page)}
                    pixels = _drawn(display)
                shown.append({(kind, text.strip()) for kind, text in lines if text.strip()})
                encoder.stdin.write(pixels)
    if encoder.returncode:
        raise SystemExit("ffmpeg could not write the video. Its reason is above.")
    (out / "truth.json").write_text(json.dumps(stays(shown), indent=1))


def stays(shown: list[set[tuple[str, str]]]) -> list[dict]:
    """Each unbroken time for which a line is up, given the kinds and texts of the lines at each step."""
    since: dict[tuple[str, str], int] = {}
    found = []
    for step, lines in enumerate([*shown, set()]):
        for kind, text in sorted(since.keys() - lines):
            start_s = since.pop((kind, text)) / STEP_RATE
            found.append({"kind": kind, "text": text, "start_s": start_s, "end_s": step / STEP_RATE})
        since = dict.fromkeys(lines, step) | since
    return found


def _drawn(display: str) -> bytes:
    """The screen, once the programs have stopped painting it."""
    before, now = None, ImageGrab.grab(xdisplay=display).tobytes()
    while now != before:
        time.sleep(DRAWN_S)
        before, now = now, ImageGrab.grab(xdisplay=display).tobytes()
    return now


def _encoding(narration: Path, seconds: int, out: Path) -> list[str]:
    width, height = desktop.SIZE
    picture = f"-f rawvideo -pix_fmt rgb24 -s {width}x{height} -r {STEP_RATE} -i - -stream_loop -1"
    output = (
        f"-map 0:v -map 1:a:0 -t {seconds} -vf format=yuv420p,fps=30 -c:v libx264 -preset veryfast -crf 24"
    )
    return [
        *f"ffmpeg -y -v error {picture} -i".split(),
        str(narration),
        *f"{output} -g 150 -threads 1 -c:a aac".split(),
        str(out / "video.mp4"),
    ]
