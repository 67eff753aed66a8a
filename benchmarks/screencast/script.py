"""What the presenter shows and does. Code and prose come from Python's own library and manual."""

import html
import json
import re
import sysconfig
import textwrap
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from pydoc_data.topics import topics
from random import Random

from playwright.sync_api import Page

from benchmarks.screencast.desktop import Editor

STEP_RATE = 15
FILES, PAGES = 12, 4
STYLE = """<style>
body { font: 16px/24px "DejaVu Sans", sans-serif; margin: 0 24px 0 170px; color: #222; white-space: nowrap }
nav { position: fixed; left: 0; top: 0; bottom: 0; width: 120px; padding: 16px; background: #eef1f5 }
nav div { font-size: 13px } p { margin: 14px 0 } small { font-size: 11px; color: #555 }
</style>"""
SECTIONS = ["Overview", "Tutorial", "Reference", "Release notes", "Report a bug"]
NOTES = [
    "Last reviewed under ticket {}-{}",
    "Build {}-{} passed on all platforms",
    "Erratum {}-{} applies here",
]


def write_material(folder: Path, random: Random) -> None:
    library = sorted(Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py"))
    for path in random.sample([path for path in library if path.stat().st_size > 20_000], FILES):
        (folder / path.name).write_bytes(path.read_bytes())
    for topic in random.sample(sorted(name for name, text in topics.items() if len(text) > 8000), PAGES):
        (folder / f"{topic}.html").write_text(_page(topic, random), "utf-8")


def _page(topic: str, random: Random) -> str:
    def line(kind: str, text: str, tag: str = "span") -> str:
        return f'<{tag} data-kind="{kind}">{html.escape(text)}</{tag}>'

    title, *paragraphs = re.sub(r"[*=~+|-]{3,}", "", topics[topic]).split("\n\n")
    menu = "".join(line("furniture", section, "div") for section in SECTIONS)
    parts = [f'<meta charset="utf-8"><title>Manual</title>{STYLE}<nav>{menu}</nav>']
    parts.append(line("prose", title.strip()[:40], "h2"))
    for paragraph in paragraphs:
        lines = [line("prose", text) for text in textwrap.wrap(" ".join(paragraph.split()), 62)]
        if random.random() < 0.4:
            code = "".join(random.choices("ABCDEFGHKMNPRSTUVWXYZ", k=2)), random.randint(1000, 9999)
            lines.append(line("small print", random.choice(NOTES).format(*code), "small"))
        parts.append(f"<p>{'<br>'.join(lines)}</p>")
    return "".join(parts)


class Presenter:
    """Each action yields once for each step of the recording: true if it has changed the screen."""

    def __init__(self, editor: Editor, page: Page, folder: Path, random: Random) -> None:
        self._editor, self._page, self._folder, self._random = editor, page, folder, random

    def steps(self) -> Iterator[bool]:
        actions = [self._type, self._type, self._scroll_code, self._scroll_code, self._open_file]
        actions += [self._scroll_page, self._scroll_page, self._open_page]
        yield from self._open_page()
        yield from self._open_file()
        for _ in count():
            for action in self._random.sample(actions, len(actions)):
                yield from [False] * round(self._random.uniform(1.0, 4.0) * STEP_RATE)
                yield from action()

    def _any(self, pattern: str) -> Path:
        return self._random.choice(sorted(self._folder.glob(pattern)))

    def _open_file(self) -> Iterator[bool]:
        self._editor.run(f"edit! {self._any('*.py').name}", f"normal! {self._random.randint(100, 400)}Gzz")
        yield True

    def _open_page(self) -> Iterator[bool]:
        self._page.goto(self._any("*.html").as_uri())
        yield True

    def _type(self) -> Iterator[bool]:
        source = self._any("*.py").read_text("utf-8").splitlines()
        statements = [line for line in source if re.fullmatch(r" {4,12}[\w.]+ = [ -~]{15,40}\)", line)]
        self._editor.run("normal! M")
        for line in self._random.choices(statements or ["    total = sum(values[1:], start=0)"], k=2):
            self._editor.run("call append('.', '')", "normal! j")
            for length in range(len(line) - len(line.lstrip()) + 1, len(line) + 1):
                self._editor.run(f"call setline('.', {json.dumps(line[:length])})", "normal! $")
                yield from [True, *[False] * self._random.choice([0, 0, 1, 2])]

    def _scroll_code(self) -> Iterator[bool]:
        key = self._random.choice("eey")
        for _ in range(self._random.randint(4, 14)):
            self._editor.run(f'execute "normal! 3\\<C-{key}>"')
            yield from [True, False]

    def _scroll_page(self) -> Iterator[bool]:
        by_px = self._random.randint(9, 31)
        for _ in range(self._random.randint(15, 35)):
            self._page.evaluate(f"scrollBy(0, {by_px})")
            yield True
