"""The two ways to make a video and its questions."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from random import Random
from typing import Any

from .footage import AS_RENDERED, FPS, Encoding, Pixels, find_clips, read_clip, write_video
from .labels import ExtraQuestion, Labels, Split, Window
from .plan import plan_video
from .questions import write_questions
from .render import render
from .sheet import VIDEO_NAME, Sheet

Rows = list[dict[str, Any]]


def build_split(
    clips: Path,
    labels: Labels,
    extra: list[ExtraQuestion],
    split: Split,
    minutes: float,
    seed: int,
    out: Path,
    encoding: Encoding = AS_RENDERED,
) -> Rows:
    """One split's events amid filler, with questions of every kind."""
    paths = _paths(clips, labels.clips)
    rng = Random(seed)
    shots = plan_video(labels, split, minutes, rng)
    rows = write_questions(shots, labels, extra, split, rng)
    _write_video(render(shots, labels, paths), out, encoding)
    return _write_rows(rows, out)


def build_joined(clips: Path, extra: list[ExtraQuestion], seed: int, out: Path) -> Rows:
    """Every clip of the folder, whole and once, with the extra questions as they are."""
    paths = _paths(clips, (row.clip for row in extra))
    rng = Random(seed)
    windows: dict[str, Window] = {}

    def frames() -> Iterator[Pixels]:
        written = 0
        for name in rng.sample(list(paths), len(paths)):
            first = written
            for frame in read_clip(paths[name], focus_y=None):
                written += 1
                yield frame
            windows[name] = first / FPS, written / FPS

    _write_video(frames(), out)
    sheet = Sheet(rng)
    for row in extra:
        sheet.add("detail", row.question, [windows[row.clip]], options=row.options, answer=row.answer)
    return _write_rows(sheet.rows, out)


def _paths(clips: Path, needed: Iterable[str]) -> dict[str, Path]:
    paths = find_clips(clips)
    if missing := sorted(set(needed) - set(paths)):
        raise ValueError(f"{clips} lacks {', '.join(missing)}; add those clips or remove their labels.")
    return paths


def _write_video(frames: Iterable[Pixels], out: Path, encoding: Encoding = AS_RENDERED) -> None:
    out.mkdir(parents=True, exist_ok=True)
    write_video(frames, out / VIDEO_NAME, encoding)


def _write_rows(rows: Rows, out: Path) -> Rows:
    (out / "questions.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return rows
