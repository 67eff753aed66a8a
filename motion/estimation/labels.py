"""Names the camera's motion over a run of steps."""

import numpy as np
from numpy.typing import NDArray

from motion.records import CAMERA_LABELS, Camera

# Pan, tilt, zoom and roll a second below which a viewer would call the camera still.
SLOWEST = np.array([0.012, 0.018, 0.015, 1.0])
_SIDE_SHARE = 0.25  # a second kind of motion is named only if it is this strong beside the first
_MEASURED_SHARE = 0.3
_SHAKE_SPEED = 2.0  # in units of SLOWEST
_SHAKE_TURNS_A_SECOND = 2.0


def name_camera(rates: NDArray[np.float64], durations_s: NDArray[np.float64]) -> Camera | None:
    """Given one row of rates a step, NaN where unmeasured. None if too little was measured."""
    measured = ~np.isnan(rates[:, 0])
    if durations_s[measured].sum() < _MEASURED_SHARE * durations_s.sum():
        return None
    rates, durations_s = rates[measured], durations_s[measured]
    mean = durations_s @ rates / durations_s.sum()
    strength = np.abs(mean) / SLOWEST
    named = strength >= max(1.0, _SIDE_SHARE * strength.max())
    shakes = _shakes(rates / SLOWEST, durations_s)
    if shakes:  # where shaking happens to stop is no move
        path = np.cumsum((rates - mean) * durations_s[:, None], axis=0)
        named &= np.abs(mean) * durations_s.sum() > 4 * path.std(axis=0)
    labels = [CAMERA_LABELS[2 * axis + int(mean[axis] < 0)] for axis in np.flatnonzero(named)]
    labels += ["shake"] * shakes
    pan, tilt, zoom, roll = (round(float(rate), 4) + 0.0 for rate in mean)
    return Camera(pan, tilt, zoom, roll, tuple(labels or ["static"]))


def _shakes(strengths: NDArray[np.float64], durations_s: NDArray[np.float64]) -> bool:
    """Whether the pan or the tilt keeps reversing at some speed."""
    for speeds in strengths.T[:2]:
        signs = np.sign(speeds[np.abs(speeds) > _SHAKE_SPEED])
        turns = np.count_nonzero(signs[1:] != signs[:-1])
        if turns >= max(3, _SHAKE_TURNS_A_SECOND * durations_s.sum()):
            return True
    return False
