"""Small grey pictures, upright and of one size for a whole video, on which motion is checked."""

from typing import Any, cast

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from motion.decoding.render import Pixels, upright
from motion.records import MediaInfo

Cells = NDArray[np.float32]

LONG_SIDE_PX = 320
CELL_PX = 8
_BAR_LEVEL = 24


def thumbnail_size(info: MediaInfo) -> tuple[int, int]:
    """Width and height as displayed, in whole macroblocks."""
    scale = LONG_SIDE_PX / max(info.width, info.height) / 16
    return 16 * max(3, round(info.width * scale)), 16 * max(3, round(info.height * scale))


class Thumbnailer:
    def __init__(self, info: MediaInfo) -> None:
        self._info = info
        self._stored_size = thumbnail_size(info)[:: -1 if info.transpose else 1]
        self._reformatter = VideoReformatter()

    def __call__(self, frame: av.VideoFrame) -> Pixels:
        width, height = self._stored_size
        name = frame.format.name
        deep = name.startswith("yuv") and name.endswith("p10le")
        if not (deep or name == "gray" or (name.startswith("yuv") and name.endswith("p"))):
            frame = self._reformatter.reformat(frame, format="gray", threads=1)
        plane = frame.planes[0]
        data = memoryview(cast(bytes, plane))[: plane.line_size * plane.height]
        luma: NDArray[Any] = np.frombuffer(data, "<u2" if deep else "u1")
        luma = luma.reshape(plane.height, -1)[:, : plane.width]
        while luma.shape[1] > 2.2 * width and luma.shape[0] > 2.2 * height:
            luma = halve(luma)
        small = cv2.resize(luma, (width, height), interpolation=cv2.INTER_LINEAR)
        if self._info.codec == "gif":  # dithering stays put while the picture moves
            small = cv2.GaussianBlur(small, (5, 5), 0)
        return np.ascontiguousarray(upright(small // 4 if deep else small, self._info), np.uint8)


def halve(pixels: Pixels) -> Pixels:
    """Exact halving is the one area filter that OpenCV vectorises."""
    height, width = pixels.shape[0] // 2, pixels.shape[1] // 2
    return np.asarray(
        cv2.resize(pixels[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
    )


def cell_means(thumbnail: NDArray[Any]) -> Cells:
    return halve(halve(halve(thumbnail))).astype(np.float32)


def inside_bars(cells: Cells) -> tuple[slice, slice]:
    """The rows and columns of cells that lie between any black bars."""
    lit = cells > _BAR_LEVEL
    rows, columns = np.flatnonzero(lit.any(1)), np.flatnonzero(lit.any(0))
    if not len(rows):
        return slice(0, lit.shape[0]), slice(0, lit.shape[1])
    # Bars come in pairs; a dark side without its twin is part of the picture.
    top = int(min(rows[0], lit.shape[0] - 1 - rows[-1]))
    left = int(min(columns[0], lit.shape[1] - 1 - columns[-1]))
    return slice(top, lit.shape[0] - top), slice(left, lit.shape[1] - left)
