"""Follows lines from frame to frame by their pixels, so that only new ones are looked for and read."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np
from cv2.typing import MatLike

from agents.ocr.ink import INK_LEVELS, whole_lines
from agents.ocr.lines import MAX_LINES, Line, Rect, core, grey, meet, widened, window

CHANGE_LEVELS = 24
# Compression moves the pixels of a line by less than this share of its contrast. One new stroke moves more.
SAME_SHARE = 0.2
PROFILE_COLUMNS = 12
LEAST_NEW_PX = 12
# What changed is searched with room around it.
REACH_X_PX, REACH_Y_PX = 32, 16
LINE_PX = (8, 64)  # the height of the ink of a line or two
REMEMBERED, SLACK_PX = 2000, 5


class RecentLines:
    """Lines that any thread has read lately, as in the chunk before or in a window that comes back."""

    def __init__(self) -> None:
        self._lines: deque[tuple[Line, MatLike]] = deque(maxlen=REMEMBERED)
        self._lock = threading.Lock()

    def add(self, line: Line) -> None:
        with self._lock:
            self._lines.append((line, _profile(line.pixels, 1)))

    def find(self, frame: MatLike, box: Rect) -> Line | None:
        """One that the grey frame shows in this box, give or take a few pixels."""
        left, top, width, height = around = widened(box, SLACK_PX, SLACK_PX, frame)
        with self._lock:
            alike = [
                (line, profile)
                for line, profile in self._lines
                if abs(line.box[2] - box[2]) <= SLACK_PX and abs(line.height - box[3]) <= SLACK_PX
                if line.box[2] <= width and line.height <= height
            ]
        ours = _profile(frame[window(box)], 1)
        apart = (np.array([profile for _, profile in alike] or [ours]) - ours).var(axis=(1, 2))
        for line in [alike[at][0] for at in apart.argsort()[: min(3, len(alike))]]:
            x, y = cv2.minMaxLoc(cv2.matchTemplate(frame[window(around)], line.pixels, cv2.TM_SQDIFF))[2]
            if _shows(frame, line, left + x, top + y):
                return _placed(line, left + x, top + y)
        return None


class Tracker:
    """Takes the frames of one stretch of a screen recording, in order."""

    def __init__(
        self,
        detect: Callable[[MatLike, Rect], list[Rect]],
        recognise: Callable[[MatLike], tuple[str, float]],
        recent: RecentLines,
    ) -> None:
        self._detect, self._recognise, self._recent = detect, recognise, recent
        self._lines: list[Line] = []
        self._searched: MatLike | None = None  # each pixel as it was when it last changed

    def lines_in(self, picture: MatLike) -> list[Line]:
        frame = grey(picture)
        if self._searched is None or self._searched.shape != frame.shape:
            self._lines, self._searched = [], frame.copy()
            changed: MatLike = np.ones(frame.shape, np.uint8)
        else:
            changed = changes(self._searched, frame)
            cv2.copyTo(frame, changed, self._searched)
        lines = list(self._followed(frame, changed))
        ink = cv2.morphologyEx(frame, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > INK_LEVELS
        new = np.asarray(changed, np.uint8) & ink
        _erase(new, [line.box for line in lines])
        boxes = self._boxes_of(picture, new, _regions(new))
        if boxes:  # The detector loses an odd line in a crowd, and finds it when it stands alone.
            _erase(new, whole_lines(frame, boxes))
            boxes += self._boxes_of(picture, new, [r for r in _regions(new) if _may_be_line(r)])
        boxes = whole_lines(frame, boxes)
        lines = [line for line in lines if not any(meet(core(line.box), core(box)) for box in boxes)]
        boxes = sorted(boxes, key=lambda box: -box[2] * box[3])[: max(0, MAX_LINES - len(lines))]
        self._lines = lines + [self._recent.find(frame, box) or self._read(picture, box) for box in boxes]
        return self._lines

    def _boxes_of(self, picture: MatLike, new: MatLike, regions: Sequence[Rect]) -> list[Rect]:
        boxes = (box for region in regions for box in self._detect(picture, region))
        return [box for box in boxes if new[window(core(box))].sum() >= LEAST_NEW_PX]

    def _followed(self, frame: MatLike, changed: MatLike) -> Iterator[Line]:
        """The lines that stay or have scrolled. The place of any other is marked as changed."""
        taken, shifts_px = np.zeros(frame.shape, bool), [0]
        for line in sorted(self._lines, key=lambda line: -line.box[2]):
            left, top, *_ = line.box
            for new_top in _likely_tops(frame, line, shifts_px):
                place = window(core((left, new_top, *line.box[2:])))
                if _shows(frame, line, left, new_top) and not taken[place].any():
                    taken[place] = True
                    shifts_px = list(dict.fromkeys([0, new_top - top, *shifts_px]))
                    yield _placed(line, left, new_top)
                    break
            else:
                new_top = -1
            if new_top != top:
                changed[window(line.box)] = 1

    def _read(self, picture: MatLike, box: Rect) -> Line:
        crop = picture[window(box)]
        line = Line(_corners(box), grey(crop), *self._recognise(crop))
        self._recent.add(line)
        return line


def changes(before: MatLike, after: MatLike) -> MatLike:
    """1 where two grey pictures differ by more than compression makes them."""
    return cv2.threshold(cv2.absdiff(before, after), CHANGE_LEVELS, 1, cv2.THRESH_BINARY)[1]


def _likely_tops(frame: MatLike, line: Line, shifts_px: Sequence[int]) -> Iterator[int]:
    """Where other lines went, and failing that, the best place straight above or below."""
    yield from (line.box[1] + shift_px for shift_px in shifts_px)
    strip = _profile(frame[:, line.left : line.right], len(frame))
    yield int(cv2.matchTemplate(strip, _profile(line.pixels, line.height), cv2.TM_SQDIFF).argmin())


def _shows(frame: MatLike, line: Line, left: int, top: int) -> bool:
    if not 0 <= top <= len(frame) - line.height:
        return False
    now = frame[window((left, top, *line.box[2:]))]
    darkest, lightest, *_ = cv2.minMaxLoc(line.pixels)
    moved = cv2.blur(cv2.subtract(now, line.pixels, dtype=cv2.CV_16S), (2, 2))
    return bool(np.abs(moved).max() <= SAME_SHARE * (lightest - darkest))


def _regions(new: MatLike) -> list[Rect]:
    """Rectangles that do not meet, around the new ink."""
    specks = cv2.boxFilter(new, -1, (5, 5), normalize=False) < LEAST_NEW_PX // 2
    marked = np.where(specks, np.uint8(0), new)
    marked = cv2.dilate(marked, np.ones((2 * REACH_Y_PX + 1, 2 * REACH_X_PX + 1), np.uint8))
    regions: list[Rect] = []
    while (found := _outlines(marked)) != regions:
        for region in (regions := found):
            marked[window(region)] = 1
    return regions


def _may_be_line(region: Rect) -> bool:
    width, height = region[2] - 2 * REACH_X_PX, region[3] - 2 * REACH_Y_PX
    return LINE_PX[0] <= height <= LINE_PX[1] and width >= 2 * height


def _erase(marks: MatLike, boxes: Sequence[Rect]) -> None:
    for box in boxes:
        marks[window(box)] = 0


def _outlines(marked: MatLike) -> list[Rect]:
    contours, _ = cv2.findContours(marked, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return [(x, y, width, height) for x, y, width, height in map(cv2.boundingRect, contours)]


def _profile(pixels: MatLike, rows: int) -> MatLike:
    step = max(1, pixels.shape[1] // PROFILE_COLUMNS)  # whole steps are many times quicker
    pixels = pixels[:, : step * PROFILE_COLUMNS]
    return cv2.resize(pixels, (PROFILE_COLUMNS, rows), interpolation=cv2.INTER_AREA).astype(np.float32)


def _placed(line: Line, left: int, top: int) -> Line:
    return replace(line, corners=_corners((left, top, *line.box[2:])))


def _corners(box: Rect) -> MatLike:
    left, top, right, bottom = box[0], box[1], box[0] + box[2] - 1, box[1] + box[3] - 1
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)], np.float32)
