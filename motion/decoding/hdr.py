"""Maps PQ and HLG pictures (ITU-R BT.2100) to an ordinary screen."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

_WHITE_NITS = 203.0  # the reference white of ITU-R BT.2408
_PEAK = 1000.0 / _WHITE_NITS
_KNEE = 0.5  # light below this share of white is left as it is
_LEVELS = 1 << 14
_BT2020_RGB_TO_BT709_BGR = np.array(
    [[-0.0182, -0.1006, 1.1187], [-0.1246, 1.1329, -0.0083], [1.6605, -0.5876, -0.0728]], np.float32
)


def tone_map(rgb: NDArray[np.uint16], *, hlg: bool) -> NDArray[np.uint8]:
    """8-bit BT.709 BGR from 16-bit BT.2020 RGB."""
    light = cv2.transform(_to_light(hlg).take(rgb), _BT2020_RGB_TO_BT709_BGR)
    return _to_screen().take(np.clip(light, 0, _LEVELS - 1))


@cache
def _to_light(hlg: bool) -> NDArray[np.uint16]:
    """For each 16-bit signal, its light on a scale that ends at the peak."""
    signal = np.linspace(0, 1, 1 << 16)
    if hlg:
        upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        nits = 1000 * np.where(signal <= 0.5, signal**2 / 3, upper) ** 1.2
    else:
        power = signal ** (1 / 78.84375)
        nits = 10000 * (np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)) ** (16384 / 2610)
    return np.asarray((np.minimum(nits / _WHITE_NITS / _PEAK, 1) * (_LEVELS - 1)).round(), np.uint16)


@cache
def _to_screen() -> NDArray[np.uint8]:
    light = np.linspace(0, _PEAK, _LEVELS)
    above = np.maximum(light - _KNEE, 0) / (1 - _KNEE)
    rolled = np.minimum(light, _KNEE) + (1 - _KNEE) * above / (1 + above)
    return np.asarray((255 * (rolled / rolled[-1]) ** (1 / 2.4)).round(), np.uint8)
