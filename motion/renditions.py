"""Tells another camera from another rendition of the same picture, by looking at both."""

from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from motion.decoding.decoder import Shown
from motion.decoding.render import Renderer
from motion.errors import MediaError
from motion.frames import FrameReader
from motion.records import MediaInfo

_LOOKS = 8
_ALIKE_SHARE = 0.75  # at unequal frame rates, a look may fall on two sides of a cut
_CELLS = (24, 16)
# In levels of 255. A rendition may differ in range or colour matrix, but in no one place.
_TINT, _NOISE, _PATCH = 25.0, 1.0, 40.0
_RESIDUE_SHARE = 0.3  # of the contrast, so that two dark views are still two


def same_picture(path: str | Path, one: MediaInfo, other: MediaInfo) -> bool:
    """Whether two streams of a file look alike throughout, whatever their size, codec and frame rate."""
    sparse, dense = sorted((one, other), key=lambda info: -info.frame_s)
    alike = []
    with closing(FrameReader(path, sparse)) as first, closing(FrameReader(path, dense)) as second:
        for look in range(_LOOKS):
            try:
                shown = first.at(sparse.duration_s * (look + 0.5) / _LOOKS)
                twin = second.at(shown.time_s + dense.frame_s / 2)
            except MediaError:
                continue
            alike.append(_look_alike(_cells(shown, sparse), _cells(twin, dense)))
    return bool(alike) and sum(alike) >= _ALIKE_SHARE * len(alike)


def _cells(shown: Shown, info: MediaInfo) -> NDArray[np.float32]:
    pixels = cv2.resize(Renderer(info).still(shown, 192), _CELLS, interpolation=cv2.INTER_AREA)
    return np.asarray(pixels, np.float32).reshape(-1, 3)


def _look_alike(one: NDArray[np.float32], other: NDArray[np.float32]) -> bool:
    tint = (one - other).mean(0)
    residue = one - other - tint
    contrast = max(float((cells - cells.mean(0)).std()) for cells in (one, other))
    return bool(
        np.abs(tint).max() < _TINT
        and residue.std() < _NOISE + _RESIDUE_SHARE * contrast
        and np.abs(residue).mean(1).max() < _PATCH
    )
