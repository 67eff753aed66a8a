"""A screen recording, read with the real models."""

from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from agents.ocr.reader import ScreenReader
from memory.records import Still
from motion.chunks import Chunk
from motion.decoding.render import to_jpeg
from services.ingest.screens import read_screens

pytestmark = pytest.mark.models
NOUNS = ["harbour", "bridge", "tunnel", "garden", "market", "station", "library", "orchard"]
PAGE = [f"The {noun} was opened in {1900 + 7 * n} by the town" for n, noun in enumerate(NOUNS * 6)]


@pytest.fixture(scope="module")
def reader():
    return ScreenReader()


def window(lines):
    image = Image.new("RGB", (640, 800), "white")
    for number, text in enumerate(lines):
        ImageDraw.Draw(image).text((20, 10 + 24 * number), text, "black", ImageFont.load_default(17))
    return np.asarray(image)


def read(reader, frames):
    """A frame for each second, and a still for each three. Also gives the times that were decoded."""
    stills, asked_s = [Still(at, at + 3, at + 1.5) for at in range(0, len(frames), 3)], []
    library = SimpleNamespace(
        contents=SimpleNamespace(stills=lambda *_: [(still, np.ones(1)) for still in stills]),
        still_jpeg=lambda _, still: to_jpeg(frames[int(still.time_s)][::2, ::2]),
    )

    def frames_at(times_s):
        asked_s.extend(times_s)
        return [to_jpeg(frames[int(time_s)], 90) for time_s in times_s]

    return read_screens(reader, library, "video", frames_at, Chunk(0, len(frames))), asked_s


def test_scrolled_lines_are_recognised_and_stored_once_and_one_changed_digit_is_seen(reader, monkeypatch):
    recognised, recognise = [], reader._recognise_print
    monkeypatch.setattr(reader, "_recognise_print", lambda crop: recognised.append(1) or recognise(crop))
    edited = [line.replace("1970", "1978") for line in PAGE]
    passages, _ = read(
        reader, [window(PAGE[:32])] * 2 + [window(PAGE[5:37])] * 2 + [window(edited[5:37])] * 2
    )
    assert [(passage.start_s, passage.end_s, passage.text.splitlines()) for passage in passages] == [
        (0, 2, PAGE[:5]),
        (0, 6, PAGE[5:10] + PAGE[11:32]),
        (0, 4, [PAGE[10]]),
        (2, 6, PAGE[32:37]),
        (4, 6, [edited[10]]),
    ]
    assert len(recognised) == 38


def test_a_screen_at_rest_is_not_decoded_every_second(reader):
    (passage,), asked_s = read(reader, [window(PAGE[:32])] * 30)
    assert (passage.start_s, passage.end_s, passage.text.splitlines()) == (0, 30, PAGE[:32])
    assert len(asked_s) <= 4


def test_underscores_are_counted(reader):
    code = [f"self.__{noun}__ = make_{noun}(_size, {n})" for n, noun in enumerate(NOUNS)]
    ((_, rows),) = reader.follow([to_jpeg(window(code), 90)])
    assert [row.text.replace(" ", "") for row in rows] == [line.replace(" ", "") for line in code]
