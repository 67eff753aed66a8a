import io

import pytest
from PIL import Image, ImageDraw, ImageFont

from agents.ocr.reader import WHOLE, ScreenReader
from tests.clips import scenery


@pytest.fixture(scope="module")
def reader():
    return ScreenReader()


def frame(lines, background=None, size=(1280, 720), ink="black"):
    image = (
        Image.fromarray(background).resize(size)
        if background is not None
        else Image.new("RGB", size, "white")
    )
    for text, size_px, at in lines:
        ImageDraw.Draw(image).text(at, text, ink, ImageFont.load_default(size_px))
    return image


def jpeg(image, side_px=1920):
    image = image.copy()
    image.thumbnail((side_px, side_px))
    image.save(file := io.BytesIO(), "JPEG", quality=85)
    return file.getvalue()


def read(reader, *images):
    return list(reader.read((jpeg(image), reader.text_bands(jpeg(image, 512))) for image in images))


@pytest.mark.models
def test_the_gate_passes_fine_print_paragraphs_and_signs(reader):
    fine_print = frame([("error 122: quota exceeded", 13, (700, 900))], size=(1920, 1080))
    window = frame([], scenery(1), (1920, 1080))
    window.paste(
        frame(
            [("total 48 files, 3 changed, none left " * 3, 14, (9, y)) for y in range(0, 600, 18)],
            size=(700, 600),
        )
    )
    sign = frame([], scenery(2))
    sign.paste(frame([("Gate 27", 48, (15, 10))], size=(210, 80)), (800, 200))
    assert all(reader.text_bands(jpeg(image, 512)) for image in (fine_print, window, sign))


@pytest.mark.models
def test_pictures_without_text_are_shut_out_and_read_as_nothing(reader):
    for image in (frame([]), frame([], scenery(3)), frame([], size=(1, 1)), frame([], size=(1900, 8))):
        assert not reader.text_bands(jpeg(image, 512))
        assert list(reader.read([(jpeg(image), [WHOLE])])) == [""]


@pytest.mark.models
def test_small_print_is_read_and_one_changed_digit_is_noticed(reader):
    for code in ("KR-4836", "KR-4886", "KR-4886"):
        slide = frame([("The tidal turbine", 56, (80, 50)), (f"Permit code {code}", 14, (80, 670))])
        assert read(reader, slide) == [f"The tidal turbine\nPermit code {code}"]


@pytest.mark.models
def test_a_clock_is_followed_in_its_band_and_a_new_sign_is_still_read(reader, monkeypatch):
    images = [frame([], scenery(4)) for _ in range(3)]
    for second, image in enumerate(images):
        clock = f"Porch 12:30:0{second}"
        ImageDraw.Draw(image).text(
            (20, 660), clock, "white", font_size=32, stroke_width=2, stroke_fill="black"
        )
    images[2].paste(frame([("Gate 27", 48, (15, 10))], size=(210, 80)), (800, 200))
    searched, find_lines = [], reader._find_lines
    monkeypatch.setattr(
        reader, "_find_lines", lambda p, rows: searched.append(rows.mean()) or find_lines(p, rows)
    )
    assert read(reader, *images) == ["Porch 12:30:00", "Porch 12:30:01", "Gate 27\nPorch 12:30:02"]
    assert searched.count(1) == 2


@pytest.mark.models
def test_text_that_the_gate_missed_is_read_once_any_text_is_found(reader):
    image = frame([("Top line", 40, (80, 40)), ("Far below", 40, (80, 600))])
    assert list(reader.read([(jpeg(image), [(0.04, 0.13)])])) == ["Top line\nFar below"]
