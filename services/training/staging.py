"""Films known moves over a still picture, and measures them as ingest would."""

import cmath
import math
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

import av
import cv2
import numpy as np

from motion.analysis import analyse_chunk
from motion.chunks import Chunk
from motion.decoding.render import Pixels
from motion.probe import probe
from motion.records import Block

_SECONDS, _FPS = 2, 12
_MARGIN = 1.3  # how much larger than the frame the scene is, to leave the camera room
_NOISE = 2.0  # a sensor's, in grey levels


@dataclass(frozen=True)
class Move:
    camera: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0)
    """Pan, tilt, zoom and roll, in the units of `Camera`."""
    thing: complex = 0j
    """Against the background, in fractions of the frame a second: right and down."""


@dataclass(frozen=True)
class Stage:
    """A scene with a thing in it. Every move passes through the same picture halfway."""

    scene: Pixels
    thing: Pixels
    place: complex

    def frame(self, move: Move, time_s: float) -> Pixels:
        """`time_s` counts from halfway."""
        height, width = self.scene.shape[:2]
        size = max(2, 2 * round(width / _MARGIN / 2)), max(2, 2 * round(height / _MARGIN / 2))
        shift = move.thing * time_s / _MARGIN
        scene = paste(self.scene, self.thing, (self.place + shift).real, (self.place + shift).imag)
        pan, tilt, zoom, roll = (rate * time_s for rate in move.camera)
        return view(scene, size, complex(pan * size[0], -tilt * size[1]), math.exp(zoom), roll)

    def measure(self, move: Move, rng: np.random.Generator) -> Block:
        """Encode the move as H.264, and return the longest block that analysis finds in it."""
        shape = self.frame(move, 0).shape
        noise = rng.normal(0, _NOISE, shape).round().astype(np.int8)
        with TemporaryDirectory() as folder:
            with av.open(path := Path(folder, "move.mp4"), "w") as output:
                options = {"preset": "veryfast", "crf": str(rng.integers(20, 30)), "threads": "1"}
                stream = output.add_stream("libx264", _FPS, options, width=shape[1], height=shape[0])
                for index in range(_SECONDS * _FPS):
                    grain = np.roll(noise, rng.integers(noise.size))
                    pixels = cv2.add(self.frame(move, index / _FPS - _SECONDS / 2), grain, dtype=cv2.CV_8U)
                    output.mux(stream.encode(av.VideoFrame.from_ndarray(cast(Pixels, pixels), "bgr24")))
                output.mux(stream.encode(None))
            info = probe(path)
            blocks = analyse_chunk(path, info, Chunk(0.0, info.duration_s), pictures=False).blocks
        return max(blocks, key=lambda block: block.end_s - block.start_s)


def view(
    scene: Pixels, size: tuple[int, int], centre: complex = 0j, scale: float = 1.0, degrees: float = 0.0
) -> Pixels:
    """What a camera sees, aimed `centre` pixels from the middle, magnified and rolled clockwise."""
    a = cmath.rect(1 / scale, math.radians(degrees))
    middle = complex(scene.shape[1] - 1, scene.shape[0] - 1) / 2
    b = middle + centre - a * complex(size[0] - 1, size[1] - 1) / 2
    matrix = np.array([[a.real, -a.imag, b.real], [a.imag, a.real, b.imag]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cast(Pixels, cv2.warpAffine(scene, matrix, size, flags=flags, borderMode=cv2.BORDER_REFLECT))


def paste(frame: Pixels, sprite: Pixels, x: float, y: float) -> Pixels:
    """A copy of the frame with the sprite centred at fractions (x, y) of it, to a fraction of a pixel."""
    height, width = frame.shape[:2]
    shift = np.array([[1, 0, x * width - sprite.shape[1] / 2], [0, 1, y * height - sprite.shape[0] / 2]])
    pasted = cv2.warpAffine(sprite, shift, (width, height), frame.copy(), borderMode=cv2.BORDER_TRANSPARENT)
    return cast(Pixels, pasted)
