"""Cheap signs of text in a thumbnail: fine print, and patches worth showing a detector."""

import cv2
import numpy as np
from cv2.typing import MatLike

from agents.ocr.lines import grey
from agents.ocr.tracking import changes
from motion.decoding.render import from_jpeg

Band = tuple[float, float]  # top and bottom, as fractions of the height

PATCH_WIDTH_PX, PATCH_HEIGHT_PX = 64, 24
COLUMNS = 4
# The scales at which the thumbnail is searched, from small print to titles, and the patches taken at each.
LEVELS = ((1.0, 9), (0.5, 4), (0.25, 2), (0.125, 1))
LINE_WIDTH_PX, LINE_HEIGHT_PX = 24, 7
SURROUND_WEIGHT = 1.5
# A page has this share of its pixels within a few grey levels, and print on it scores at least this.
PAGE_SHARE, PAGE_LEVELS = 0.7, 3
PRINT_SCORE = 6
# A paragraph shrinks to level stripes: this strong all the way down a tile, and most of the tile's detail.
TILE_PX, STRIPE_LEVELS, STRIPE_SHARE = 32, 9, 0.75
# Print covers this share of a program's window, and unlike foliage or a crowd it lies among flat colour.
FULL_SHARE, FLAT_SHARE = 0.045, 0.25


def shows_fine_print(picture: MatLike) -> bool:
    """True of slides and windows whose text is only a smudge in the thumbnail, too small for a detector."""
    shades = grey(picture)
    return _is_printed_page(shades) or _holds_paragraph(shades)


def is_full_of_print(thumbnail: bytes) -> bool:
    """True of an editor, a browser or a page of a document."""
    shades = grey(from_jpeg(thumbnail))
    flat = cv2.morphologyEx(shades, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) < PAGE_LEVELS
    return bool(flat.mean() >= FLAT_SHARE and (_line_score(shades) >= PRINT_SCORE).mean() >= FULL_SHARE)


def look_alike(thumbnail: bytes, other: bytes) -> bool:
    a, b = grey(from_jpeg(thumbnail)), grey(from_jpeg(other))
    return a.shape == b.shape and not changes(a, b).any()


def likeliest_patches(picture: MatLike) -> tuple[MatLike, list[Band]]:
    """A mosaic a sixth the size of the thumbnail, which holds text if that does, and each patch's band."""
    found = [patch for scale, count in LEVELS for patch in _best_patches(rescale(picture, scale), count)]
    patches, bands = zip(*found, strict=True)
    rows = [np.hstack(patches[at : at + COLUMNS]) for at in range(0, len(patches), COLUMNS)]
    return np.vstack(rows), list(bands)


def bands_of_words(words: MatLike, patch_bands: list[Band]) -> list[Band]:
    """Where the words that are marked in a map of the mosaic lie in the thumbnail."""
    by_patch = words.reshape(-1, PATCH_HEIGHT_PX, COLUMNS, PATCH_WIDTH_PX).max(axis=3).swapaxes(1, 2)
    bands = []
    for marked, (top, bottom) in zip(by_patch.reshape(-1, PATCH_HEIGHT_PX), patch_bands, strict=True):
        if len(rows := np.flatnonzero(marked)):
            row_height, spill = (bottom - top) / PATCH_HEIGHT_PX, len(rows)  # only a word's core is marked
            bands.append((top + (rows[0] - spill) * row_height, top + (rows[-1] + 1 + spill) * row_height))
    return bands


def rescale(picture: MatLike, scale: float) -> MatLike:
    size = (max(1, round(picture.shape[1] * scale)), max(1, round(picture.shape[0] * scale)))
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)


def _is_printed_page(shades: MatLike) -> bool:
    counts = cv2.calcHist([shades], [0], None, [256], [0, 256]).ravel()
    is_plain = np.convolve(counts, np.ones(PAGE_LEVELS)).max() >= PAGE_SHARE * shades.size
    return bool(is_plain and _line_score(shades).max() >= PRINT_SCORE)


def _holds_paragraph(shades: MatLike) -> bool:
    detail = shades.astype(np.float32) - cv2.boxFilter(shades, cv2.CV_32F, (1, 5))
    stripes = np.abs(cv2.blur(detail, (TILE_PX, 1)))
    weakest = cv2.erode(cv2.blur(stripes, (1, LINE_HEIGHT_PX)), np.ones((TILE_PX - 4, 1), np.uint8))
    tile = (TILE_PX, TILE_PX)
    is_level = cv2.blur(stripes, tile) > STRIPE_SHARE * cv2.blur(np.abs(detail), tile)
    return bool((is_level & (weakest >= STRIPE_LEVELS)).any())


def _best_patches(picture: MatLike, count: int) -> list[tuple[MatLike, Band]]:
    score = _line_score(grey(picture))
    reach_x, reach_y = PATCH_WIDTH_PX * 3 // 4, PATCH_HEIGHT_PX // 2
    patches = []
    for _ in range(count):
        x, y = cv2.minMaxLoc(score)[3]
        pixels = cv2.getRectSubPix(picture, (PATCH_WIDTH_PX, PATCH_HEIGHT_PX), (x + 0.5, y + 0.5))
        patches.append((pixels, ((y - reach_y) / len(picture), (y + reach_y) / len(picture))))
        score[max(0, y - reach_y) : y + reach_y, max(0, x - reach_x) : x + reach_x] = 0
    return patches


def _line_score(shades: MatLike) -> MatLike:
    """High where a band is full of upright strokes, and some row just above and just below it is not."""
    strokes = cv2.convertScaleAbs(cv2.filter2D(shades, cv2.CV_16S, np.array([[-2, 2]])))
    rows = cv2.blur(strokes, (LINE_WIDTH_PX, 1))
    reach = np.ones((LINE_HEIGHT_PX, 1), np.uint8)
    above = cv2.erode(rows, reach, anchor=(0, LINE_HEIGHT_PX - 1))
    below = cv2.erode(rows, reach, anchor=(0, 0))
    return cv2.addWeighted(cv2.blur(rows, (1, 3)), 1, cv2.max(above, below), -SURROUND_WEIGHT, 0)
