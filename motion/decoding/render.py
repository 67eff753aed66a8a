"""Turns a decoded frame into what a player shows: upright, in square pixels, deinterlaced and tone-mapped."""

from typing import Any, cast

import av
import cv2
import numpy as np
from av.filter import Graph
from av.video.reformatter import ColorTrc
from numpy.typing import NDArray

from motion.decoding.decoder import Shown
from motion.decoding.hdr import tone_map
from motion.records import Box, MediaInfo

Pixels = NDArray[np.uint8]
Steps = list[tuple[str, str]]  # FFmpeg filters and their arguments

_JPEG_QUALITY = 72
_GRAPHS_KEPT = 3
_MATRICES = {1: "bt709", 4: "fcc", 5: "bt601", 6: "bt601", 7: "smpte240m", 9: "bt2020", 10: "bt2020"}


def upright(array: NDArray[Any], info: MediaInfo) -> NDArray[Any]:
    """A view of rows and columns in stored orientation as they are displayed."""
    array = array.swapaxes(0, 1) if info.transpose else array
    return array[:: -1 if info.flip_y else 1, :: -1 if info.flip_x else 1]


def displayed_size(shown: Shown, info: MediaInfo) -> tuple[float, float]:
    size = (shown.frame.width * shown.pixel_aspect, float(shown.frame.height))
    return size[::-1] if info.transpose else size


def to_jpeg(pixels: Pixels, quality: int = _JPEG_QUALITY) -> bytes:
    options = [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
    return cv2.imencode(".jpg", pixels, options)[1].tobytes()


def from_jpeg(jpeg: bytes) -> Pixels:
    pixels = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    if pixels is None:
        raise ValueError("The frame is not a readable JPEG.")
    return np.asarray(pixels, np.uint8)


class Renderer:
    """Renders the frames of one video, keeping FFmpeg's filters between frames of the same kind."""

    def __init__(self, info: MediaInfo) -> None:
        self._info = info
        self._graphs: dict[object, Graph] = {}

    def still(self, shown: Shown, max_side: int, box: Box | None = None) -> Pixels:
        """BGR pixels of the frame, or of a box in it, no larger than `max_side` and never enlarged."""
        left, top, right, bottom = box or (0.0, 0.0, 1.0, 1.0)
        width, height = displayed_size(shown, self._info)
        scale = min(1.0, max_side / max(width * (right - left), height * (bottom - top)))
        width, height = max(1, round(width * scale)), max(1, round(height * scale))
        x, y = min(int(left * width), width - 1), min(int(top * height), height - 1)
        columns, rows = max(1, round((right - left) * width)), max(1, round((bottom - top) * height))
        window = np.s_[y : y + min(rows, max_side), x : x + min(columns, max_side)]
        frame, steps = shown.frame, self._display_steps(shown.frame, width, height)
        if _is_hdr(frame):
            rgb = self._run(frame, [*steps, ("format", "rgb48le")]).to_ndarray()[window]
            return tone_map(cast(NDArray[np.uint16], rgb), hlg=frame.color_trc == ColorTrc.ARIB_STD_B67)
        return np.ascontiguousarray(
            self._run(frame, [*steps, ("format", "bgr24")]).to_ndarray()[window], np.uint8
        )

    def video(self, shown: Shown, width: int, height: int) -> av.VideoFrame:
        """A BT.709 frame of exactly this even size, with bars if the picture has changed shape."""
        inner_width, inner_height = displayed_size(shown, self._info)
        scale = min(width / inner_width, height / inner_height)
        inner = [2 * max(1, round(side * scale / 2)) for side in (inner_width, inner_height)]
        if width - inner[0] <= 4 and height - inner[1] <= 4:
            inner = [width, height]
        steps = [("format", "yuv420p"), ("pad", f"{width}:{height}:-1:-1")]
        output = ":out_color_matrix=bt709:out_range=tv"
        if _is_hdr(shown.frame):
            frame = av.VideoFrame.from_ndarray(self.still(shown, max(inner)), format="bgr24")
            return self._run(frame, [("scale", f"{inner[0]}:{inner[1]}{output}"), *steps])
        return self._run(shown.frame, [*self._display_steps(shown.frame, inner[0], inner[1], output), *steps])

    def _display_steps(self, frame: av.VideoFrame, width: int, height: int, output: str = "") -> Steps:
        info = self._info
        size = f"{height}:{width}" if info.transpose else f"{width}:{height}"
        # Players take untagged HD as BT.709, where FFmpeg would assume BT.601.
        is_hd = frame.width >= 1280 or frame.height > 576
        matrix = _MATRICES.get(frame.colorspace, "bt709" if is_hd else "bt601")
        steps = [
            (frame.interlaced_frame, "field", "top"),
            (True, "scale", f"{size}:flags=bicubic:in_color_matrix={matrix}{output}"),
            (info.transpose, "transpose", "cclock_flip"),
            (info.flip_x, "hflip", ""),
            (info.flip_y, "vflip", ""),
        ]
        return [(name, arguments) for needed, name, arguments in steps if needed]

    def _run(self, frame: av.VideoFrame, steps: Steps) -> av.VideoFrame:
        recipe = (frame.width, frame.height, frame.format.name, *steps)
        if recipe not in self._graphs:
            if len(self._graphs) >= _GRAPHS_KEPT:
                del self._graphs[next(iter(self._graphs))]
            graph = self._graphs[recipe] = Graph()
            graph.threads = 1
            source = graph.add(
                "buffer",
                f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1/1000000",
            )
            filters = [graph.add(name, arguments or None) for name, arguments in steps]
            graph.link_nodes(source, *filters, graph.add("buffersink")).configure()
        self._graphs[recipe].vpush(frame)
        return self._graphs[recipe].vpull()


def _is_hdr(frame: av.VideoFrame) -> bool:
    return frame.color_trc in (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)
