"""Chooses the pictures that stand for each block of a chunk."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from motion.decoding.decoder import Shown
from motion.decoding.render import Pixels, Renderer, to_jpeg
from motion.estimation import tracking
from motion.estimation.steps import Step
from motion.frames import FrameReader
from motion.records import Block, Box, MediaInfo, Picture

MAX_SIDE_PX = 512
_CLOSE_UP_SIDE_PX = 384
_LARGEST_CLOSE_UP = 0.3  # of the frame's area; a larger crop shows nothing that the whole frame does not
_SMALLEST_CLOSE_UP = 0.25  # of the frame's shorter side
_CHANGE_LEVELS = 14.0
_COMPARE_SIDE_PX = 128
# A clock's digits lie this near the top or bottom, and take at most these shares of the rows and columns.
_CLOCK_MARGIN, _CLOCK_ROWS, _CLOCK_COLUMNS = 1 / 6, 0.12, 0.12


class PictureChooser:
    """Takes the blocks of one chunk in order."""

    def __init__(self, info: MediaInfo, reader: FrameReader) -> None:
        self._info, self._reader, self._renderer = info, reader, Renderer(info)
        self._last_changed: Pixels | None = None
        self._tick: NDArray[np.bool_] | None = None  # the latest change that may have been a clock's

    def choose(self, block: Block, steps: Sequence[Step]) -> list[Picture]:
        shown = self._representative(block, steps)
        time_s = shown.time_s if block.start_s <= shown.time_s < block.end_s else block.start_s
        pixels = self._renderer.still(shown, MAX_SIDE_PX)
        small = _shrunk(pixels)
        if changed := block.cut or self._shows_news(small):
            self._last_changed = small
        pictures = [Picture(block.start_s, time_s, to_jpeg(pixels), None, changed)]
        if changed and (box := self._close_up(block, time_s)):
            crop = self._renderer.still(shown, _CLOSE_UP_SIDE_PX, box)
            pictures.append(Picture(block.start_s, time_s, to_jpeg(crop), box, True))
        return pictures

    def _shows_news(self, small: Pixels) -> bool:
        """A security camera's clock would make every block new, so it counts only when it first ticks."""
        if self._last_changed is None or self._last_changed.shape != small.shape:
            return True
        changes = _changes(self._last_changed, small)
        if not (changes.any() and _may_be_clock(changes)):
            return bool(changes.any())
        before, self._tick = self._tick, changes
        return before is None or before.shape != changes.shape or not (before & changes).any()

    def _representative(self, block: Block, steps: Sequence[Step]) -> Shown:
        """The most active of the frames that were kept, with a preference for the middle."""
        middle_s, length_s = (block.start_s + block.end_s) / 2, block.end_s - block.start_s
        best: tuple[float, Shown] | None = None
        for step, activity in zip(steps, block.series["activity"].tolist(), strict=True):
            if step.shown:
                score = (activity + 0.001) * (1 - 1.5 * abs(step.start_s - middle_s) / length_s)
                if best is None or score > best[0]:
                    best = (score, step.shown)
        return best[1] if best else self._reader.at(middle_s)

    def _close_up(self, block: Block, time_s: float) -> Box | None:
        """A square with room around the main moving thing, as it is near `time_s`."""
        if not block.regions or not block.camera or block.camera.labels != ("static",):
            return None
        trail = tracking.main_trails(block)[0]
        nearest_s = min(abs(seen.start_s - time_s) for seen in trail)
        near = [seen for seen in trail if abs(seen.start_s - time_s) <= nearest_s + 0.25]
        left, top, right, bottom = tracking.swept(near)
        width, height = self._info.width, self._info.height
        side = 1.4 * max((right - left) * width, (bottom - top) * height)
        side = max(side, _SMALLEST_CLOSE_UP * min(width, height))
        across, down = min(side / width, 1.0), min(side / height, 1.0)
        if across * down > _LARGEST_CLOSE_UP:
            return None
        x = min(max((left + right - across) / 2, 0.0), 1 - across)
        y = min(max((top + bottom - down) / 2, 0.0), 1 - down)
        return round(x, 3), round(y, 3), round(x + across, 3), round(y + down, 3)


def _shrunk(pixels: Pixels) -> Pixels:
    scale = min(1.0, _COMPARE_SIDE_PX / max(pixels.shape))
    size = (max(1, round(pixels.shape[1] * scale)), max(1, round(pixels.shape[0] * scale)))
    return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA))


def _changes(old: Pixels, new: Pixels) -> NDArray[np.bool_]:
    """Shrinking averages noise away, while an object a fiftieth of the frame across still stands out."""
    difference = new.astype(np.float32) - old
    exposure = np.clip(np.median(difference, axis=(0, 1)), -_CHANGE_LEVELS, _CHANGE_LEVELS)
    return np.asarray(cv2.blur(np.abs(difference - exposure).max(axis=2), (2, 2)) > _CHANGE_LEVELS)


def _may_be_clock(changes: NDArray[np.bool_]) -> bool:
    rows, columns = changes.max(axis=1), changes.max(axis=0)
    margin = round(_CLOCK_MARGIN * len(rows))
    is_small = rows.mean() <= _CLOCK_ROWS and columns.mean() <= _CLOCK_COLUMNS
    return bool(is_small and not rows[margin : len(rows) - margin].any())
