"""Follows corners from one thumbnail to the next. Points and shifts are complex: x + iy.

Codec vectors are chosen to save bits, and do not say which earlier frame they point at. So they serve as
first guesses, which are refined on the pixels.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from motion.decoding.render import Pixels
from motion.estimation.thumbnails import CELL_PX, halve
from motion.estimation.vectors import Grid

Points = NDArray[np.complex64]
Weights = NDArray[np.float32]

_TILE = 11  # in half-size pixels
_WEAKEST_CORNER = 3e-5  # a slope of under one level a pixel, in `detail` at half size
_WINDOW_PX = 15
_ROUNDING_LEVELS = 0.5
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03)


@dataclass(frozen=True)
class Matches:
    places: Points  # in the earlier thumbnail, from its centre
    moves: Points
    cells: tuple[NDArray[np.intp], NDArray[np.intp]]  # rows and columns in the later thumbnail
    slopes: Weights  # of the texture around each corner, in its weakest direction; near 0 on a straight edge
    doubts: Weights  # the difference left after matching, over the slope; above 1 for noise and mismatches


def match_corners(before: Pixels, after: Pixels, grid: Grid, rows: slice, columns: slice) -> Matches:
    """Where the corners within these cells came from. Takes the thumbnails' `detail`."""
    points = find_corners(after, rows, columns)
    row, column = points.imag.astype(np.intp) // CELL_PX, points.real.astype(np.intp) // CELL_PX
    origins, errors = follow(after, before, points, points - _smoothed(grid)[row, column], 2)
    found = ~np.isnan(origins)
    points, origins = points[found], origins[found]
    slopes = _weakest_slopes(after, points)
    doubts = np.asarray((errors[found] + _ROUNDING_LEVELS) / slopes, np.float32)
    return Matches(origins - centre(after), points - origins, (row[found], column[found]), slopes, doubts)


def _weakest_slopes(thumbnail: Pixels, points: Points) -> Weights:
    strength = cv2.cornerMinEigenVal(halve(thumbnail), _WINDOW_PX // 2)
    at_points = strength[points.imag.astype(np.intp) // 2, points.real.astype(np.intp) // 2]
    return np.asarray(255 * np.sqrt(np.maximum(at_points, 1e-9)), np.float32)


def _smoothed(grid: Grid) -> Grid:
    """A median over neighbouring cells, after filling those without a vector with the mean."""
    absent = np.isnan(grid)
    if absent.any():
        grid = np.where(absent, 0 if absent.all() else grid[~absent].mean(), grid).astype(np.complex64)
    pairs = np.ascontiguousarray(grid).view(np.float32).reshape(*grid.shape, 2)
    return np.asarray(cv2.medianBlur(pairs, 3)).view(np.complex64)[..., 0]


def centre(thumbnail: Pixels) -> complex:
    return complex(thumbnail.shape[1] - 1, thumbnail.shape[0] - 1) / 2


def detail(thumbnail: Pixels) -> Pixels:
    """The thumbnail less its local brightness, so that a change of exposure does not pass for motion."""
    return np.asarray(cv2.addWeighted(thumbnail, 2, cv2.blur(thumbnail, (21, 21)), -2, 128))


def find_corners(thumbnail: Pixels, rows: slice, columns: slice) -> Points:
    """The best corner of each tile within these cells: a busy subject gets no more say than its area."""
    per_cell = CELL_PX // 2
    # Stay clear of the edge of a bar, which stands still whatever the camera does.
    top, left = (
        rows.start * per_cell + (6 if rows.start else 2),
        columns.start * per_cell + (6 if columns.start else 2),
    )
    half = halve(thumbnail)
    inner = half[top : half.shape[0] - top, left : half.shape[1] - left]
    if min(inner.shape) < 4:
        return np.zeros(0, np.complex64)
    tile = int(np.clip(np.sqrt(inner.size / 104), 4, min(_TILE, *inner.shape)))
    down, across = inner.shape[0] // tile, inner.shape[1] // tile
    y0, x0 = inner.shape[0] % tile // 2, inner.shape[1] % tile // 2
    strength = cv2.cornerMinEigenVal(inner, 3)[y0 : y0 + down * tile, x0 : x0 + across * tile]
    tiles = strength.reshape(down, tile, across, tile).swapaxes(1, 2).reshape(down * across, -1)
    best = tiles.argmax(1)
    found = np.flatnonzero(tiles[np.arange(len(best)), best] > _WEAKEST_CORNER)
    x = left + x0 + found % across * tile + best[found] % tile
    y = top + y0 + found // across * tile + best[found] // tile
    return np.asarray(2 * (x + 1j * y), np.complex64)


def follow(
    source: Pixels, target: Pixels, points: Points, guesses: Points, levels: int
) -> tuple[Points, Weights]:
    """Where the points lie in `target` (NaN if lost), starting from guesses, and the mean difference left."""
    if not len(points):
        return points, np.zeros(0, np.float32)
    found, status, errors = cv2.calcOpticalFlowPyrLK(
        source,
        target,
        points.view(np.float32).reshape(-1, 2),
        guesses.astype(np.complex64).view(np.float32).reshape(-1, 2),
        winSize=(_WINDOW_PX, _WINDOW_PX),
        maxLevel=levels,
        criteria=_STOP,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    places = np.where(status.ravel() == 1, found.view(np.complex64).ravel(), np.complex64(np.nan))
    return places, np.asarray(errors.ravel(), np.float32)
