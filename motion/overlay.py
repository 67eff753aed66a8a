"""Draws a block's motion over one of its frames."""

import cv2
import numpy as np

from motion.decoding.render import Pixels, from_jpeg, to_jpeg
from motion.records import Block

_CAMERA, _OBJECT, _FIELD, _OUTLINE = (255, 220, 0), (0, 220, 255), (90, 255, 90), (0, 0, 0)  # BGR
_LONGEST_ARROW = 0.3  # of the frame


def draw_arrows(jpeg: bytes, block: Block) -> bytes:
    """Cyan is the camera, yellow each region and green the field. An arrow spans one second of motion."""
    pixels = from_jpeg(jpeg)
    height, width = pixels.shape[:2]
    weight = max(1, round(max(width, height) / 400))
    roots = block.field[..., :2] / 127
    rows, columns = roots.shape[:2]
    for row, column in np.argwhere(np.abs(roots).max(2) > 0.08):
        place = complex((column + 0.5) / columns, (row + 0.5) / rows)
        _arrow(pixels, place, complex(*(roots[row, column] * np.abs(roots[row, column]))), _FIELD, weight)
    for region in block.regions:
        first, last = complex(*region.box[:2]), complex(*region.box[2:])
        cv2.rectangle(pixels, _point(pixels, first), _point(pixels, last), _OBJECT, weight)
        _arrow(pixels, (first + last) / 2, complex(region.dx, region.dy), _OBJECT, 2 * weight)
    camera = block.camera
    if camera and camera.labels != ("static",):
        _arrow(pixels, 0.5 + 0.5j, complex(camera.pan, -camera.tilt), _CAMERA, 2 * weight)
    text = "camera: " + (", ".join(camera.labels).replace("_", " ") if camera else "not measured")
    for colour, offset in ((_OUTLINE, weight), (_CAMERA, 0)):
        origin = (6 * weight + offset, 16 * weight + offset)
        cv2.putText(pixels, text, origin, cv2.FONT_HERSHEY_SIMPLEX, 0.5 * weight, colour, weight, cv2.LINE_AA)
    return to_jpeg(pixels)


def _point(pixels: Pixels, place: complex) -> tuple[int, int]:
    return round(place.real * (pixels.shape[1] - 1)), round(place.imag * (pixels.shape[0] - 1))


def _arrow(pixels: Pixels, place: complex, move: complex, colour: tuple[int, int, int], weight: int) -> None:
    tip = place + move / max(1.0, abs(move) / _LONGEST_ARROW)
    for shade, extra in ((_OUTLINE, 2), (colour, 0)):
        cv2.arrowedLine(
            pixels, _point(pixels, place), _point(pixels, tip), shade, weight + extra, cv2.LINE_AA, 0, 0.3
        )
