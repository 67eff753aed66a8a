"""Reading source clips at one size and frame rate, and writing the finished video."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import av
import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

WIDTH, HEIGHT, FPS = 640, 360, 15

Pixels = NDArray[np.uint8]


def find_clips(folder: Path) -> dict[str, Path]:
    """The folder's video files, by name without extension."""
    suffixes = {".avi", ".gif", ".mkv", ".mov", ".mp4", ".webm"}
    return {path.stem: path for path in sorted(folder.iterdir()) if path.suffix.lower() in suffixes}


def read_clip(path: Path, focus_y: float | None) -> Iterator[Pixels]:
    """I420 frames at FPS. They are cropped around focus_y to fill the picture, or letterboxed if it is None.

    A source frame that lasts several output frames is yielded as the same array, which saves memory.
    """
    with av.open(str(path)) as container:
        start_s = None
        written = 0
        for frame in container.decode(video=0):
            start_s = frame.time if start_s is None else start_s
            end_s = frame.time - start_s + float((frame.duration or 0) * (frame.time_base or 0))
            due = round(end_s * FPS) - written
            if due > 0:
                yield from [_standardise(frame, focus_y)] * due
                written += due


def _standardise(frame: av.VideoFrame, focus_y: float | None) -> Pixels:
    scale = min(1, WIDTH / min(frame.width, frame.height * WIDTH / HEIGHT))
    small = frame.reformat(
        round(frame.width * scale), round(frame.height * scale), "rgb24", interpolation="AREA"
    )
    image = Image.fromarray(small.to_ndarray()).rotate(frame.rotation, expand=True)
    if focus_y is None:
        image = ImageOps.pad(image, (WIDTH, HEIGHT), Image.Resampling.BILINEAR)
    else:
        image = ImageOps.fit(image, (WIDTH, HEIGHT), Image.Resampling.BILINEAR, centering=(0.5, focus_y))
    return to_i420(np.asarray(image))


def to_i420(rgb: Pixels) -> Pixels:
    return np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420), np.uint8)


def to_rgb(i420: Pixels) -> Pixels:
    return np.asarray(cv2.cvtColor(i420, cv2.COLOR_YUV2RGB_I420), np.uint8)


@dataclass(frozen=True)
class Encoding:
    """Frames are enlarged to `height`, and then get an ordinary file's bit rate, so they decode as slowly."""

    height: int = HEIGHT
    codec: Literal["h264", "hevc"] = "h264"
    fps: int = FPS

    @property
    def width(self) -> int:
        return self.height * WIDTH // HEIGHT

    @property
    def options(self) -> dict[str, str]:
        pixel_rate = self.width * self.height * self.fps
        if self.codec == "hevc":
            quiet = "log-level=none:pools=1:frame-threads=1"
            return {"preset": "ultrafast", "b": str(pixel_rate // 15), "x265-params": quiet}
        if self.height > HEIGHT:
            return {"preset": "superfast", "b": str(pixel_rate // 10), "threads": "1"}
        return {"preset": "veryfast", "threads": "1"}


AS_RENDERED = Encoding()


def write_video(frames: Iterable[Pixels], path: Path, encoding: Encoding = AS_RENDERED) -> None:
    """Encode I420 frames with the encoder's own B-frames and key frames, as an ordinary file has them."""
    partial = path.with_suffix(".partial")
    with av.open(str(partial), "w", format="mp4") as container:
        encoder = {"h264": "libx264", "hevc": "libx265"}[encoding.codec]
        stream = container.add_stream(encoder, rate=encoding.fps, options=encoding.options)
        stream.width, stream.height, stream.pix_fmt = encoding.width, encoding.height, "yuv420p"
        for index, pixels in enumerate(frames):
            frame = av.VideoFrame.from_numpy_buffer(pixels, format="yuv420p")
            frame.pts = index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    partial.replace(path)
