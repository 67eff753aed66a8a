"""What moves against the background in one step."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from motion.decoding.render import Pixels
from motion.estimation.camera import Warp
from motion.estimation.corners import Matches, centre
from motion.estimation.thumbnails import CELL_PX, Cells, cell_means
from motion.estimation.vectors import Grid
from motion.records import Box

_NOISE_LEVELS = 1.2
_SLOWEST_PX = 0.3  # a step
_MOST_PATCHES = 5
_MOST_PIXELS = 400  # of a patch, on which its shift is tried
_MOST_CELLS = 30
_STRIDE = 27  # visits every pixel of a cell, far from the one before
_CLEARLY_BETTER = 0.7
_SQUARE = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Patch:
    """Neighbouring cells that move."""

    box: Box
    velocity: complex  # frame widths a second to the right, and i times frame heights a second downward


@dataclass(frozen=True)
class Movement:
    moving: NDArray[np.bool_]
    velocity: Grid  # of each moving cell, in the units of a patch; 0 elsewhere
    patches: list[Patch]


def find_movement(
    before: Pixels, after: Pixels, grid: Grid, matches: Matches, warp: Warp, duration_s: float
) -> Movement:
    """A cell moves if its vector departs from the camera's and its pixels bear that out."""
    rows, columns = grid.shape
    places = (np.arange(columns) + 0.5 + 1j * (np.arange(rows)[:, None] + 0.5)) * CELL_PX - centre(after)
    background = ((warp.shift + warp.turn * places) / (1 + warp.turn)).astype(np.complex64)
    relative = grid - background
    pace = np.abs(background)
    steadied = warp.apply(before)
    changed = _unexplained(before, steadied, after, pace) & _was_in_view(places - background, centre(after))
    own_moves = matches.moves - warp.moves(matches.places)
    # Rolling shutter and parallax leave even the background's corners somewhat off the camera's fit.
    misfit_px = float(np.sort(np.abs(own_moves))[len(own_moves) // 3]) if len(own_moves) else 0.0
    departs = np.abs(relative) > _SLOWEST_PX + 0.1 * pace + np.minimum(4 * misfit_px, 0.5 * pace)
    # Fast things are often coded without vectors, so those cells count where they touch cells that have one.
    moving = changed & (departs | np.isnan(grid))
    joined = cv2.morphologyEx(moving.view(np.uint8), cv2.MORPH_CLOSE, _SQUARE)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(joined)
    measured = changed & departs
    counts = np.bincount(labels[measured], minlength=len(stats))
    height, width = after.shape

    def per_second(shift: Any) -> Any:
        return (shift.real / width + 1j * shift.imag / height) / duration_s

    owners = np.where(measured[matches.cells] & (np.abs(own_moves) > _SLOWEST_PX), labels[matches.cells], 0)
    patches = []
    for label in np.argsort(-counts, kind="stable")[:_MOST_PATCHES].tolist():
        if counts[label] >= 2:
            x, y, across, down = stats[label, :4].tolist()
            box = (x / columns, y / rows, (x + across) / columns, (y + down) / rows)
            cells = measured & (labels == label)
            coded = _middle(relative[cells])
            shift = _checked(coded, own_moves[owners == label])
            # Cells point at frames of different ages, so one cell may be right where their mean is not.
            singly = relative[cells][:: 1 + counts[label] // _MOST_CELLS]
            others = np.append(_nearer(coded, background[cells].mean()), singly)
            shift = _best_fitting(steadied, after, cells, shift, others)
            relative[cells & (np.abs(relative - coded) < abs(shift - coded) / 2)] = shift
            patches.append(Patch(box, per_second(shift)))
    moving &= (counts >= 2)[np.asarray(labels, np.intp)]
    return Movement(
        moving, np.where(moving & measured, per_second(relative), 0).astype(np.complex64), patches
    )


def _unexplained(
    before: Pixels, steadied: Pixels, after: Pixels, pace: NDArray[np.float32]
) -> NDArray[np.bool_]:
    """Cells that still differ once the camera's motion is removed, beyond noise and a slight misfit."""
    difference = _structural_change(steadied, after)
    edges = cell_means(cv2.morphologyEx(after, cv2.MORPH_GRADIENT, _SQUARE))
    changed = difference > _NOISE_LEVELS + edges * (0.05 + np.minimum(0.06 * pace, 0.1))
    if pace.max() > _SLOWEST_PX:
        # Logos, captions and bars stay put near the edges while the camera moves.
        pinned = _structural_change(before, after) < difference
        rows, columns = pinned.shape
        pinned[rows // 5 : -rows // 5, columns // 5 : -columns // 5] = False
        changed &= ~pinned
    return np.asarray(changed)


def _structural_change(before: Pixels, after: Pixels) -> Cells:
    """The mean difference in each cell, leaving out what a change of light would explain."""
    signed = cv2.addWeighted(after, 1, before, -1, 128)
    return cell_means(cv2.absdiff(signed, cv2.blur(signed, (9, 9))))


def _was_in_view(origins: Grid, middle: complex) -> NDArray[np.bool_]:
    return np.asarray((np.abs(origins.real) < middle.real - 2) & (np.abs(origins.imag) < middle.imag - 2))


def _checked(shift: complex, corner_moves: Grid) -> complex:
    """Shorten a shift whose vectors point at older frames, going by the corners that move the same way.

    Corners on the rim are held back by the background, so the quicker ones are believed.
    """
    alike = corner_moves[np.abs(corner_moves - shift) < 0.7 * abs(shift)]
    if len(alike) < 2:
        return shift
    return shift * min(1.0, float(np.sort(np.abs(alike))[3 * len(alike) // 4]) / abs(shift))


def _nearer(coded: complex, background: complex) -> Grid:
    """What the shift may be if its vectors point at older frames: the same way across the frame, less far."""
    across = coded + background
    shares = np.linspace(1, 0, min(int(3 * abs(across)), 100) + 1, endpoint=False)
    return np.asarray(across * shares - background, np.complex64)


def _best_fitting(
    steadied: Pixels, after: Pixels, cells: NDArray[np.bool_], shift: complex, others: Grid
) -> complex:
    """`shift`, unless another explains the pixels that changed in these cells clearly better."""
    rows, columns = np.nonzero(cells)
    picks = np.arange(_MOST_PIXELS)
    cell, pixel = picks * len(rows) // _MOST_PIXELS, picks * _STRIDE % CELL_PX**2
    y, x = rows[cell] * CELL_PX + pixel // CELL_PX, columns[cell] * CELL_PX + pixel % CELL_PX
    change = np.abs(after[y, x].astype(np.int16) - steadied[y, x])
    y, x = (axis[change >= change.mean()] for axis in (y, x))
    shifts = np.append(shift, others)
    origins = (x + 1j * y - shifts[:, None]).astype(np.complex64)
    earlier = cv2.remap(steadied, origins.real, origins.imag, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    errors = np.abs(earlier.astype(np.int16) - after[y, x]).mean(1)
    return complex(shifts[errors.argmin()]) if errors.min() < _CLEARLY_BETTER * errors[0] else shift


def _middle(velocities: Grid) -> complex:
    """The mean of the middle half on each axis."""
    trim = len(velocities) // 4
    x, y = (sorted(axis.tolist())[trim : len(axis) - trim] for axis in (velocities.real, velocities.imag))
    return complex(sum(x), sum(y)) / len(x)
