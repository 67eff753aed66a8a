"""What the pixels of print tell better than the models: a line's extent, and its underscores."""

from collections.abc import Sequence

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

from agents.ocr.lines import Rect, core, meet, window

INK_LEVELS = 40
WORD_GAP_HEIGHTS, MARGIN_HEIGHTS = 1.0, 0.2
RULE_SHARE = 0.7  # a row with more ink than this is a rule, or the edge of a bar
EDGE_SHARE = 0.22  # of a box's height, in which ink that stands alone belongs to a neighbour


def whole_lines(frame: MatLike, boxes: Sequence[Rect]) -> list[Rect]:
    """The detector splits code at spaces, passes over dashes and quotes, and takes in the lines beside it."""
    lines: list[Rect] = []
    for box in sorted(boxes, key=lambda box: -box[2]):
        box = _trimmed(frame, _deepened(frame, _lengthened(frame, _trimmed(frame, box))))
        same = next((at for at, line in enumerate(lines) if meet(core(line), core(box))), None)
        if same is None:
            lines.append(box)
        else:
            left, top, width, height = lines[same]
            left, right = min(left, box[0]), max(left + width, box[0] + box[2])
            lines[same] = (left, top, right - left, height)
    return lines


def stroke_count(pixels: MatLike) -> int:
    """The most strokes that a row of a line's pixels crosses."""
    return int(_strokes(_ink(pixels, pixels)).max())


def underscores(pixels: MatLike, pitch_px: float) -> list[tuple[int, int, int]]:
    """The left, right and number of each run. The recogniser drops them, and cannot count them."""
    ink = _ink(pixels, pixels)
    strokes = _strokes(ink)
    if not strokes.any():
        return []
    baseline = next(end for _, end in _runs(strokes >= 0.4 * strokes.max()) if end > strokes.argmax())
    below = ink[baseline : baseline + max(3, round(0.6 * pitch_px))]
    found = []
    for left, right in _runs(np.asarray(below[1:].any(axis=0) & ~ink[:baseline].any(axis=0))):
        row = below[below[:, left:right].sum(axis=1).argmax()]
        start, end = next((run for run in _runs(row) if run[1] > (left + right) / 2), (left, right))
        is_underline = end - start > right - left + 1.5 * pitch_px
        if right - left >= 0.7 * pitch_px and not is_underline:
            found.append((left, right, max(1, round((right - left) / pitch_px))))
    return found


def _lengthened(frame: MatLike, box: Rect) -> Rect:
    """To the ink on either side, up to a wide gap or the edge of a pane."""
    left, top, width, height = box
    band = frame[top : top + height]
    ink = _ink(band, band[:, left : left + width])
    walls, ink = np.asarray(ink.all(axis=0)), ink[height // 4 : height - 1]
    marks = np.asarray(ink[ink[:, left : left + width].mean(axis=1) < RULE_SHARE].any(axis=0))
    inner = np.flatnonzero(marks[left : left + width] & ~walls[left : left + width]) + left
    if not len(inner):
        return box

    def reach(walls: NDArray[np.bool_], marks: NDArray[np.bool_]) -> int:
        room = max(1, int(np.append(walls, True).argmax()) - 2)
        at = np.flatnonzero(np.append(True, marks[1:room]))
        last = at[np.append(np.diff(at) > WORD_GAP_HEIGHTS * height, True).argmax()]
        return int(min(room - 1, last + round(MARGIN_HEIGHTS * height)))

    first = int(inner[0]) - reach(walls[inner[0] :: -1], marks[inner[0] :: -1])
    last = int(inner[-1]) + reach(walls[inner[-1] :], marks[inner[-1] :])
    return (first, top, last + 1 - first, height) if last - first > 3 else box


def _deepened(frame: MatLike, box: Rect) -> Rect:
    """By enough for an underscore."""
    left, top, width, height = box
    return left, top, width, min(height + height // 8, len(frame) - top)


def _trimmed(frame: MatLike, box: Rect) -> Rect:
    """Without the ink that a clear row parts from the line's own."""
    left, top, width, height = box
    runs = _runs(np.asarray(_ink(frame[window(box)], frame[window(box)]).any(axis=1)))
    first = max((end for _, end in runs if end <= EDGE_SHARE * height), default=0)
    last = runs[-1][0] if runs and runs[-1][1] == height else height
    return left, top + first, width, (last if last >= (1 - EDGE_SHARE) * height else height) - first


def _ink(pixels: MatLike, sample: MatLike) -> NDArray[np.bool_]:
    paper = cv2.calcHist([sample], [0], None, [256], [0, 256]).argmax()
    return np.asarray(np.abs(pixels.astype(np.int16) - int(paper)) > INK_LEVELS)


def _strokes(ink: NDArray[np.bool_]) -> NDArray[np.int64]:
    return np.asarray((ink[:, 1:] & ~ink[:, :-1]).sum(axis=1))


def _runs(marks: NDArray[np.bool_]) -> list[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(marks, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
