"""Reads the text in a frame with RapidOCR, whose models come in its wheel."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

import memory.embedding.runtime  # noqa: F401  (switches ONNX Runtime's telemetry off)
from agents.ocr.gate import Band, bands_of_words, likeliest_patches, rescale, shows_fine_print
from motion.decoding.render import from_jpeg

Rows = NDArray[np.bool_]

# Finding a line takes fewer pixels than reading it, and costs more.
DETECT_SCALE = 2 / 3
DETECT_SIDE_PX = 960
DETECTOR_STRIDE_PX = 32
# The gate opens when the detector is this sure over a patch the size of a short, small word.
GATE_PROBABILITY, GATE_WORD_PX = 0.6, (8, 2)
WHOLE: Band = (0.0, 1.0)
BAND_MARGIN, MOST_ROWS = 0.02, 0.6
MIN_SCORE = 0.8
# Icons and textures pass for a letter or two.
SHORT_CHARS, MIN_SHORT_SCORE = 2, 0.95
MAX_LINES = 300
# A line is unchanged if its box and every pixel in it moved less than this. One new stroke moves far more.
SAME_BOX_PX, SAME_PIXEL_LEVELS = 4, 24
COLUMN_GAP_HEIGHTS = 2


@dataclass(frozen=True, eq=False)
class Line:
    corners: MatLike
    pixels: MatLike
    text: str
    score: float

    @cached_property
    def box(self) -> tuple[int, int, int, int]:
        left, top, width, height = cv2.boundingRect(self.corners)
        return left, top, width, height


class ScreenReader:
    """Any thread may call it; each call uses one core. The models load on first use."""

    def __init__(self) -> None:
        self._last_lines: list[Line] = []

    def text_bands(self, thumbnail: bytes) -> list[Band]:
        """Where a picture of about 512 px may hold text. With none, it is not worth reading at full size."""
        picture = from_jpeg(thumbnail)
        if shows_fine_print(picture):
            return [WHOLE]
        mosaic, bands = likeliest_patches(picture)
        batch = mosaic.transpose(2, 0, 1)[np.newaxis].astype(np.float32) / 127.5 - 1
        words = cv2.blur(self._detector.session(batch)[0, 0], GATE_WORD_PX, borderType=cv2.BORDER_CONSTANT)
        return bands_of_words(words >= GATE_PROBABILITY, bands)

    def read(self, frames: Iterable[tuple[bytes, Sequence[Band]]]) -> Iterator[str]:
        """For frames in order, with their `text_bands`: rows from the top, with " | " between columns.

        Finding lines is the main cost, so it is confined to those bands and to the lines of the frame before,
        which is all that a logo, a clock or a false alarm needs. Text at a new height opens the whole frame.
        """
        lines: list[Line] = []
        for jpeg, bands in frames:
            picture = from_jpeg(jpeg)
            known = [_band_of(line, picture) for line in lines]
            rows, known_rows = _rows_of(picture, [*bands, *known]), _rows_of(picture, known)
            lines = self._legible_lines(picture, rows, lines)
            if not (rows.all() or all(known_rows[int(_middle_px(line))] for line in lines)):
                lines = self._legible_lines(picture, _rows_of(picture, [WHOLE]), lines)
            yield reading_order(lines)

    def _legible_lines(self, picture: MatLike, rows: Rows, before: list[Line]) -> list[Line]:
        found, earlier = self._find_lines(picture, rows), before or self._last_lines
        self._last_lines = lines = [self._read_line(picture, corners, earlier) for corners in found]
        return [line for line in lines if _is_legible(line)]

    def _find_lines(self, picture: MatLike, rows: Rows) -> list[MatLike]:
        scale = min(1.0, max(DETECT_SCALE, DETECT_SIDE_PX / max(picture.shape)))
        small = rescale(picture[rows], scale)
        if min(small.shape[:2]) < DETECTOR_STRIDE_PX:
            return []
        found = self._detector(small)
        boxes = [(corners / scale).astype(np.float32) for corners in found.boxes] if len(found) else []
        for corners in boxes:
            corners[:, 1] = np.flatnonzero(rows).take(corners[:, 1].round().astype(int), mode="clip")
        return sorted(boxes, key=cv2.contourArea, reverse=True)[:MAX_LINES]

    def _read_line(self, picture: MatLike, corners: MatLike, earlier: list[Line]) -> Line:
        from rapidocr.utils.process_img import get_rotate_crop_image

        for known in earlier:
            if np.abs(known.corners - corners).max() <= SAME_BOX_PX:
                now = get_rotate_crop_image(picture, known.corners)
                if cv2.absdiff(_grey(now), known.pixels).max() <= SAME_PIXEL_LEVELS:
                    return known
        crop = get_rotate_crop_image(picture, corners)
        result = self._recogniser(crop)
        text, score = (result.txts[0], result.scores[0]) if len(result) else ("", 0.0)
        return Line(corners, _grey(crop), " ".join(text.split()), score)

    @cached_property
    def _detector(self) -> Any:
        engine = _engine(detects=True)
        engine(np.zeros((DETECTOR_STRIDE_PX, DETECTOR_STRIDE_PX, 3), np.uint8))  # Loads the model.
        return engine.text_det

    @cached_property
    def _recogniser(self) -> Any:
        return _engine(detects=False)


def reading_order(lines: list[Line]) -> str:
    """Lines at one height share a row, so that a table's label stays with its value."""
    rows: list[list[Line]] = []
    for line in sorted(lines, key=_middle_px):
        first = rows[-1][0] if rows else None
        if first and _middle_px(line) - _middle_px(first) < min(line.box[3], first.box[3]) / 2:
            rows[-1].append(line)
        else:
            rows.append([line])
    texts = (_join(sorted(row, key=lambda line: line.box[0])) for row in rows)
    return "\n".join(text for text in texts if len(text) > 1 or text.isdigit())


def _join(row: list[Line]) -> str:
    text = row[0].text
    for before, line in pairwise(row):
        left, _, width, height = before.box
        text += (" | " if line.box[0] - left - width > COLUMN_GAP_HEIGHTS * height else " ") + line.text
    return text


def _middle_px(line: Line) -> float:
    return line.box[1] + line.box[3] / 2


def _band_of(line: Line, picture: MatLike) -> Band:
    _, top, _, height = line.box
    return top / len(picture), (top + height) / len(picture)


def _rows_of(picture: MatLike, bands: Iterable[Band]) -> Rows:
    """The rows in and near these bands, or all if that is most of them."""
    height = len(picture)
    rows, margin = np.zeros(height, bool), max(BAND_MARGIN * height, DETECTOR_STRIDE_PX * 3 / 4)
    for top, bottom in bands:
        rows[max(0, round(top * height - margin)) : max(0, round(bottom * height + margin))] = True
    return np.ones(height, bool) if rows.mean() > MOST_ROWS else rows


def _is_legible(line: Line) -> bool:
    letters = sum(character.isalnum() for character in line.text)
    return letters > 0 and line.score >= (MIN_SCORE if letters > SHORT_CHARS else MIN_SHORT_SCORE)


def _grey(picture: MatLike) -> MatLike:
    return cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)


def _engine(*, detects: bool) -> Any:
    from rapidocr import RapidOCR

    return RapidOCR(
        params={
            "Global.use_det": detects,
            "Global.use_rec": not detects,
            "Global.use_cls": False,
            "Global.use_preprocess_img": False,
            "Global.use_vertical_padding": False,
            "Global.log_level": "error",
            "Det.limit_type": "max",
            "Det.limit_side_len": 1920,
            "EngineConfig.onnxruntime.intra_op_num_threads": 1,
        }
    )
