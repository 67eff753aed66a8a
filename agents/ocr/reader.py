"""Reads the text in a frame with RapidOCR, whose models come in its wheel."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, pairwise
from statistics import fmean
from typing import Any

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

import memory.embedding.runtime  # noqa: F401  (switches ONNX Runtime's telemetry off)
from agents.ocr.gate import Band, bands_of_words, likeliest_patches, rescale, shows_fine_print
from agents.ocr.layout import Row, reading_order, rows_by_pane
from agents.ocr.lines import MAX_LINES, SHORT_CHARS, Line, Rect, grey
from agents.ocr.small_print import SmallPrintRecogniser
from agents.ocr.tracking import RecentLines, Tracker, changes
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
# A line is unchanged if its box and every pixel in it moved less than this. One new stroke moves far more.
SAME_BOX_PX, SAME_PIXEL_LEVELS = 4, 24
# A screen has settled if less than this share of it changes by the next frame, as with typing or a pointer.
SETTLED_SHARE = 0.004
# Print in a box up to this high is read quickly, and again with care if a character is less sure than this.
SMALL_PRINT_PX, SURE = 40, 0.55


class ScreenReader:
    """Any thread may call it; each call uses one core. The models load on first use."""

    def __init__(self) -> None:
        self._last_lines: list[Line] = []
        self._recent = RecentLines()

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
            if not (rows.all() or all(known_rows[int(line.middle)] for line in lines)):
                lines = self._legible_lines(picture, _rows_of(picture, [WHOLE]), lines)
            yield reading_order(lines)

    def follow(self, frames: Iterable[bytes]) -> Iterator[tuple[int, list[Row]]]:
        """For frames of a screen, a second apart: the number and the rows of each that is read.

        A frame that is about to change is passed over, but never two running.
        """
        tracker, passed_over = Tracker(self._boxes_in, self._recognise_print, self._recent), False
        for number, (picture, after) in enumerate(pairwise(chain(map(from_jpeg, frames), [None]))):
            if picture is not None and not (passed_over := not (passed_over or _has_settled(picture, after))):
                yield number, rows_by_pane(tracker.lines_in(picture))

    def _boxes_in(self, picture: MatLike, region: Rect) -> list[Rect]:
        left, top, width, height = region
        scale, part = _detection_scale(picture), picture[top : top + height, left : left + width]
        small = rescale(part, scale)
        below, beside = (-side % DETECTOR_STRIDE_PX for side in small.shape[:2])
        found = self._detector(cv2.copyMakeBorder(small, 0, below, 0, beside, cv2.BORDER_REPLICATE))
        boxes = (
            [(corners / scale).clip(0, (width - 1, height - 1)) for corners in found.boxes]
            if len(found)
            else []
        )
        rects = (cv2.boundingRect(corners.astype(np.float32)) for corners in boxes)
        return [(left + x, top + y, across, down) for x, y, across, down in rects if min(across, down) > 3]

    def _recognise_print(self, crop: MatLike) -> tuple[str, float]:
        if len(crop) > SMALL_PRINT_PX:
            return self._recognise(crop)
        text, odds = self._small_print.read(crop)
        score = fmean(odds or [0.0])
        if (
            len(odds) > SHORT_CHARS and min(odds) < SURE and "_" not in text
        ):  # only the quick one counts those
            return max((text, score), self._recognise(crop), key=lambda reading: reading[1])
        return text, score

    def _recognise(self, crop: MatLike) -> tuple[str, float]:
        result = self._recogniser(crop)
        return (" ".join(result.txts[0].split()), result.scores[0]) if len(result) else ("", 0.0)

    def _legible_lines(self, picture: MatLike, rows: Rows, before: list[Line]) -> list[Line]:
        found, earlier = self._find_lines(picture, rows), before or self._last_lines
        self._last_lines = lines = [self._read_line(picture, corners, earlier) for corners in found]
        return [line for line in lines if line.is_legible]

    def _find_lines(self, picture: MatLike, rows: Rows) -> list[MatLike]:
        scale = _detection_scale(picture)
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
                if cv2.absdiff(grey(now), known.pixels).max() <= SAME_PIXEL_LEVELS:
                    return known
        crop = get_rotate_crop_image(picture, corners)
        return Line(corners, grey(crop), *self._recognise(crop))

    @cached_property
    def _detector(self) -> Any:
        engine = _engine(detects=True)
        engine(np.zeros((DETECTOR_STRIDE_PX, DETECTOR_STRIDE_PX, 3), np.uint8))  # Loads the model.
        return engine.text_det

    @cached_property
    def _recogniser(self) -> Any:
        return _engine(detects=False)

    @cached_property
    def _small_print(self) -> SmallPrintRecogniser:
        return SmallPrintRecogniser()


def _detection_scale(picture: MatLike) -> float:
    return float(min(1.0, max(DETECT_SCALE, DETECT_SIDE_PX / max(picture.shape))))


def _has_settled(picture: MatLike, after: MatLike | None) -> bool:
    if after is None or after.shape != picture.shape:
        return True
    return bool(cv2.countNonZero(changes(grey(picture), grey(after))) < SETTLED_SHARE * picture[..., 0].size)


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
