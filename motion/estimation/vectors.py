"""The codec's motion vectors, as a grid of displacements.

A grid has one complex number for each cell of the thumbnail: how far the content has moved since the
previous frame that is not a B-frame, in thumbnail pixels, real to the right and imaginary downward.
It is NaN where the codec gave no vector.
"""

from fractions import Fraction
from typing import Any, cast

import av
import numpy as np
from av.sidedata.motionvectors import MotionVectors
from av.sidedata.sidedata import SideDataContainer
from av.video.frame import PictureType
from numpy.typing import NDArray

from motion.decoding.render import Pixels, upright
from motion.estimation.thumbnails import CELL_PX, thumbnail_size
from motion.records import MediaInfo

Grid = NDArray[np.complex64]

EXPORTING_CODECS = {"h264", "mpeg1video", "mpeg2video", "mpeg4", "msmpeg4v2", "msmpeg4v3", "h263", "flv1"}
EXPORT_OPTIONS = {"flags2": "+export_mvs"}
# One reference and no B-frames, so that every vector spans exactly one step.
_X264 = "ref=1:bframes=0:keyint=infinite:scenecut=0:qp=24:me=hex:merange=32:subme=3:partitions=p8x8:threads=1"


def exported_vectors(frame: av.VideoFrame) -> NDArray[np.void] | None:
    """The vectors of a P-frame. Those of B-frames do not say how far away their references are."""
    if frame.pict_type != PictureType.P:
        return None
    # `frame.side_data` would tie the frame into a reference cycle, and 4K frames would pile up.
    found = cast(Any, SideDataContainer)(frame).get("MOTION_VECTORS")
    return found.to_ndarray() if isinstance(found, MotionVectors) else None


def stored_grid(frame: av.VideoFrame, info: MediaInfo) -> Grid | None:
    """The grid of a frame of the file itself, as displayed."""
    if frame.interlaced_frame and info.codec == "h264":  # its vectors point at fields of unknown age
        return None
    size = thumbnail_size(info)
    grid = _grid(frame, *(size[::-1] if info.transpose else size))
    if grid is None or not (info.transpose or info.flip_x or info.flip_y):
        return grid
    grid = upright(grid, info)
    x, y = (grid.imag, grid.real) if info.transpose else (grid.real, grid.imag)
    return np.asarray((-x if info.flip_x else x) + 1j * (-y if info.flip_y else y), np.complex64)


def _grid(frame: av.VideoFrame, width: int, height: int) -> Grid | None:
    vectors = exported_vectors(frame)
    if vectors is None or not len(vectors):
        return None
    # Paint each vector's number on a lattice of 8 px. Blocks are 8 or 16 px a side, so the four pixels
    # around a block's centre touch all of its squares.
    stride = frame.width // 8 + 4
    lattice = np.full((frame.height // 8 + 8) * stride, -1, np.int32)
    x, y = vectors["dst_x"].astype(np.intp), vectors["dst_y"].astype(np.intp)
    numbers, columns = np.arange(len(vectors), dtype=np.int32), (x >> 3, (x - 1) >> 3)
    for row in ((y >> 3) * stride, ((y - 1) >> 3) * stride):
        for column in columns:
            lattice.put(row + column, numbers, mode="clip")
    x = np.arange(CELL_PX // 2, width, CELL_PX) * frame.width // (8 * width)
    y = np.arange(CELL_PX // 2, height, CELL_PX) * frame.height // (8 * height)
    chosen = lattice[y[:, None] * stride + x]
    scale = -1 / int(vectors["motion_scale"][0])  # a vector points back to where the content came from
    grid = np.empty(chosen.shape, np.complex64)
    grid.real = vectors["motion_x"][chosen] * (scale * width / frame.width)
    grid.imag = vectors["motion_y"][chosen] * (scale * height / frame.height)
    grid[chosen < 0] = np.nan
    return grid


class Reencoder:
    """Gets vectors where the file has none, by passing thumbnails through H.264."""

    def __init__(self, info: MediaInfo) -> None:
        self._size = width, height = thumbnail_size(info)
        self._encoder = av.CodecContext.create("libx264", "w")
        self._encoder.width, self._encoder.height, self._encoder.pix_fmt = width, height, "yuv420p"
        self._encoder.time_base, self._encoder.thread_count = Fraction(1, 10), 1
        self._encoder.options = {"preset": "ultrafast", "tune": "zerolatency", "x264-params": _X264}
        self._decoder = av.CodecContext.create("h264", "r")
        self._decoder.options, self._decoder.thread_count = dict(EXPORT_OPTIONS), 1
        self._planes = np.full((height * 3 // 2, width), 128, np.uint8)
        self._last: Pixels | None = None
        self._count = 0

    def grid(self, before: Pixels, after: Pixels) -> Grid | None:
        if before is not self._last:
            self._pass(before)
        return self._pass(after)

    def _pass(self, thumbnail: Pixels) -> Grid | None:
        self._planes[: len(thumbnail)] = self._last = thumbnail
        frame = av.VideoFrame.from_ndarray(self._planes, format="yuv420p")
        frame.pts, self._count = self._count, self._count + 1
        decoded = [
            picture for packet in self._encoder.encode(frame) for picture in self._decoder.decode(packet)
        ]
        return _grid(decoded[-1], *self._size) if decoded else None
