"""A piece of text that the detector found, and where it is."""

from dataclasses import dataclass
from functools import cached_property

import cv2
from cv2.typing import MatLike

Rect = tuple[int, int, int, int]  # left, top, width and height

MIN_SCORE = 0.8
# Icons and textures pass for a letter or two.
SHORT_CHARS, MIN_SHORT_SCORE = 2, 0.95
MAX_LINES = 300
# A screen with this many is a program's window or a page of print, not a slide or a sign.
MANY_LINES = 30


@dataclass(frozen=True, eq=False)
class Line:
    corners: MatLike
    pixels: MatLike
    text: str
    score: float

    @cached_property
    def box(self) -> Rect:
        left, top, width, height = cv2.boundingRect(self.corners)
        return left, top, width, height

    @property
    def left(self) -> int:
        return self.box[0]

    @property
    def right(self) -> int:
        return self.box[0] + self.box[2]

    @property
    def height(self) -> int:
        return self.box[3]

    @property
    def middle(self) -> float:
        return self.box[1] + self.box[3] / 2

    @property
    def is_legible(self) -> bool:
        letters = sum(character.isalnum() for character in self.text)
        return letters > 0 and self.score >= (MIN_SCORE if letters > SHORT_CHARS else MIN_SHORT_SCORE)

    @property
    def is_symbols(self) -> bool:
        """A line of code with few letters, such as `i += 1` or the brackets that close a block."""
        is_closing = bool(self.text) and set(self.text) <= set("()[]{}\"',; ")
        return self.score >= MIN_SCORE and (is_closing or "=" in self.text[1:-1])


def grey(picture: MatLike) -> MatLike:
    return cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)


def core(box: Rect) -> Rect:
    """Without the margin, which the boxes of neighbours share."""
    left, top, width, height = box
    margin = min(width, height) // 4
    return left + margin, top + height // 3, width - 2 * margin, height - 2 * (height // 3)


def widened(box: Rect, x_px: int, y_px: int, frame: MatLike) -> Rect:
    left, top = max(0, box[0] - x_px), max(0, box[1] - y_px)
    right, bottom = min(frame.shape[1], box[0] + box[2] + x_px), min(len(frame), box[1] + box[3] + y_px)
    return left, top, right - left, bottom - top


def meet(a: Rect, b: Rect) -> bool:
    return a[0] < b[0] + b[2] and b[0] < a[0] + a[2] and a[1] < b[1] + b[3] and b[1] < a[1] + a[3]


def window(box: Rect) -> tuple[slice, slice]:
    return slice(box[1], box[1] + box[3]), slice(box[0], box[0] + box[2])
