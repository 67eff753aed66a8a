"""Fits the camera's motion to the corners matched between two thumbnails."""

import cmath
import dataclasses
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import cv2
import numpy as np

from motion.decoding.render import Pixels
from motion.estimation.corners import Matches, Points, Weights, centre
from motion.estimation.thumbnails import CELL_PX

_FEWEST_POINTS = 8
_FEWEST_TO_CONTINUE = 6
_STILL_PX = 0.2
# A point fits within so many pixels plus a share of its motion, and such a share of the points must fit.
# The second try allows for strong parallax.
_CLOSE, _LOOSE = (0.3, 0.06, 0.22), (0.8, 0.3, 0.4)
_WIDE, _VERY_WIDE, _STRIP = 0.6, 0.7, 0.33  # shares of the picture's length and breadth
_CLEAR_CONSENSUS = 0.6
_MIXED_MOVE_ODDS = 0.7  # a pan with a zoom can half fit both a subject and its background
_OVERLAY_BAND = 0.32  # logos and captions lie further than this share of the height from the middle
_FIRM_SLOPE = 1.5  # an encoder freezes fainter texture whether or not it moves
_PAIRS = np.random.default_rng(0).random((2, 84))


@dataclass(frozen=True)
class Warp:
    """The background's motion: content at z, counted from the centre, moves by `shift + turn * z`."""

    shift: complex
    turn: complex
    sure: bool = False  # most of many points agree

    def rates(self, width: int, height: int, duration_s: float) -> tuple[float, float, float, float]:
        """Pan, tilt, zoom and roll of the camera, which moves against its picture."""
        growth = cmath.log(1 + self.turn) / duration_s
        shift = self.shift / (1 + self.turn / 2) / duration_s
        return -shift.real / width, shift.imag / height, growth.real, -math.degrees(growth.imag)

    def moves(self, places: Points) -> Points:
        return np.asarray(self.shift + self.turn * places, np.complex64)

    def apply(self, thumbnail: Pixels) -> Pixels:
        """The thumbnail as it would look afterwards if only the camera had moved."""
        height, width = thumbnail.shape
        if abs(self.shift) + abs(self.turn) * width / 2 < _STILL_PX:
            return thumbnail
        a, b = 1 + self.turn, self.shift - self.turn * centre(thumbnail)
        matrix = np.array([[a.real, -a.imag, b.real], [a.imag, a.real, b.imag]])
        return np.asarray(cv2.warpAffine(thumbnail, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE))


@dataclass(frozen=True)
class _Layer:
    """Corners that move as one: the background, a subject or an overlay."""

    warp: Warp
    places: Points
    slopes: Weights
    consensus: float  # their share of all the corners' weight


def fit_camera(matches: Matches, rows: slice, columns: slice, expected: Warp | None) -> Warp | None:
    """The motion of the background within these cells, or None. `expected` continues its latest motion."""
    size = complex(columns.stop - columns.start, rows.stop - rows.start) * CELL_PX
    for tolerance, most_layers, prior in ((_CLOSE, 2, expected), (_LOOSE, 1, None)):
        candidates = []
        for layer in islice(_layers(matches, size, tolerance, prior), most_layers):
            along, across = _spans(layer.places, size)
            if _is_false_ground(layer, size, across):
                continue
            spread = len(layer.places) >= _FEWEST_POINTS and _is_spread(layer, along, across)
            if spread and along >= _VERY_WIDE:
                sure = layer.consensus >= _CLEAR_CONSENSUS and len(layer.places) >= 30 and across >= _STRIP
                return dataclasses.replace(layer.warp, sure=sure)
            continues = prior is not None and max(along, across) >= 0.25 and _continues(layer, prior)
            if spread or continues:
                candidates.append(((continues, along), layer.warp))
        if candidates:
            return max(candidates, key=lambda candidate: candidate[0])[1]
    return None


def _layers(
    matches: Matches, size: complex, tolerance: tuple[float, float, float], expected: Warp | None
) -> Iterator[_Layer]:
    """The best supported motion, then the best among the corners that it leaves, and so on."""
    floor_px, share, needed = tolerance
    weights = _weights(matches.places, matches.moves, size) / (1 + 2 * matches.doubts**2)
    left = np.flatnonzero(matches.doubts < 1)
    total = weights[left].sum()
    while len(left) >= _FEWEST_TO_CONTINUE:
        places, moves = matches.places[left], matches.moves[left]
        tolerances = np.asarray(floor_px + share * np.abs(moves), np.float32)
        warp = _best_guess(places, moves, np.asarray(weights[left], np.float32), tolerances, expected)
        for _ in range(2):
            agree = _agreement(moves - warp.moves(places), tolerances)
            warp = _least_squares(places, moves, agree) if agree.any() else warp
        inliers = left[agree > 0]
        support = weights[inliers].sum()
        if (
            len(inliers) < _FEWEST_TO_CONTINUE
            or support < needed * weights[left].sum()
            or abs(warp.turn) > 0.5
        ):
            return
        yield _Layer(warp, matches.places[inliers], matches.slopes[inliers], float(support / total))
        left = left[agree == 0]


def _weights(places: Points, moves: Points, size: complex) -> Weights:
    """Subjects keep to the middle, so the edges count for more, unless an overlay could explain them."""
    across, down = np.abs(places.real) / size.real, np.abs(places.imag) / size.imag
    overlay = (down > _OVERLAY_BAND) & (np.abs(moves) < 2 * _STILL_PX)
    return np.where(overlay, 0.3, 0.25 + 4 * np.maximum(across, 0.7 * down) ** 2).astype(np.float32)


def _spans(places: Points, size: complex) -> tuple[float, float]:
    """How much of the picture's length and breadth the points cover, but for a stray on each side."""
    x, y = np.sort(places.real), np.sort(places.imag)
    spans = float(x[-2] - x[1]) / size.real, float(y[-2] - y[1]) / size.imag
    return spans if size.real >= size.imag else (spans[1], spans[0])


def _is_still(layer: _Layer) -> bool:
    return bool(np.abs(layer.warp.moves(layer.places)).max() < 2 * _STILL_PX)


def _is_false_ground(layer: _Layer, size: complex, across: float) -> bool:
    """Stillness seen only in overlays or frozen noise, or a strip sliding along itself, as a belt does."""
    if _is_still(layer):
        firm = (layer.slopes > _FIRM_SLOPE) & (np.abs(layer.places.imag) < _OVERLAY_BAND * size.imag)
        return bool(np.count_nonzero(firm) < 3)
    moves, landscape = layer.warp.moves(layer.places), size.real >= size.imag
    if across >= _STRIP:
        return False
    lengthwise = moves.real if landscape else moves.imag
    return bool(abs(lengthwise.mean()) > 0.9 * np.abs(moves).mean())


def _is_spread(layer: _Layer, along: float, across: float) -> bool:
    """Motion in one part of an otherwise blank picture is a subject's, not the camera's."""
    if _is_still(layer):
        return max(along, across) >= 0.35
    return (along >= _WIDE and across >= 0.25) or (along >= 0.5 and across >= 0.8)


def _continues(layer: _Layer, expected: Warp) -> bool:
    moves = layer.warp.moves(layer.places)
    return bool(np.abs(moves - expected.moves(layer.places)).max() < 0.3 + 0.25 * np.abs(moves).max())


def _agreement(errors: Points, tolerances: Weights) -> Weights:
    """1 for a point that moves as predicted, falling to 0 at its tolerance."""
    return np.asarray(np.maximum(1 - (np.abs(errors) / tolerances) ** 2, 0))


def _best_guess(
    places: Points, moves: Points, weights: Weights, tolerances: Weights, expected: Warp | None
) -> Warp:
    """Try stillness, pure moves through single points and mixed ones through pairs; prefer wide support."""
    first, second = (_PAIRS * len(places)).astype(np.intp)
    apart = places[first] - places[second]
    turn = (moves[first] - moves[second]) / np.where(np.abs(apart) > 1, apart, np.inf)
    about_centre = moves[first[20:44]] / (places[first[20:44]] + 0.01)
    turn[:20], turn[20:32], turn[32:44] = 0, about_centre[:12].real, 1j * about_centre[12:].imag
    shift = moves[first] - turn * places[first]
    shift[0] = shift[20:44] = 0
    if expected:
        shift[1], turn[1] = expected.shift, expected.turn
    support = _agreement(moves - shift[:, None] - turn[:, None] * places, tolerances) ** 2 * weights
    totals = support.sum(1) + 1e-6
    variances = support @ np.abs(places) ** 2 / totals - np.abs(support @ places / totals) ** 2
    scores = totals * np.sqrt(np.abs(variances))
    scores[44:] *= _MIXED_MOVE_ODDS
    best = int(scores.argmax())
    return Warp(complex(shift[best]), complex(turn[best]))


def _least_squares(places: Points, moves: Points, agreement: Weights) -> Warp:
    weights = agreement**2 / (agreement @ agreement)
    place, move = weights @ places, weights @ moves
    offsets = weights * (places - place).conj()
    turn = offsets @ (moves - move) / max((offsets @ (places - place)).real, 1.0)
    return Warp(complex(move - turn * place), complex(turn))
