"""Pictures of a whole video's motion: a chart over time, and a sheet of frames with arrows."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from motion import events
from motion.estimation.labels import SLOWEST
from motion.frames import read_frames
from motion.overlay import draw_arrows
from motion.records import Block, MediaInfo
from motion.times import clock

_TITLES = (
    "pan (widths/s, + right)",
    "tilt (heights/s, + up)",
    "zoom (growth/s, + in)",
    "roll (degrees/s, + clockwise)",
    "moving share of the frame",
)
_WIDTH_PX, _LANE_PX, _MARGIN_PX = 1200, 120, 30
_SHEET_COLUMNS, _SHEET_FRAMES, _TILE_PX = 4, 16, 480


def chart(blocks: Sequence[Block], duration_s: float) -> Image.Image:
    """One lane for each camera rate and for activity. Red lines are cuts; grey is unmeasured."""
    bottom = len(_TITLES) * _LANE_PX
    image = Image.new("RGB", (_WIDTH_PX + 2 * _MARGIN_PX, bottom + _MARGIN_PX), "white")
    pen = ImageDraw.Draw(image)

    def x(time_s: float) -> float:
        return _MARGIN_PX + _WIDTH_PX * time_s / duration_s

    pen.rectangle((x(0), 0, x(duration_s), bottom), "gainsboro")
    for block in blocks:
        if block.camera:
            pen.rectangle((x(block.start_s), 0, x(block.end_s), bottom), "white")
    steps = np.concatenate([block.series for block in blocks])
    starts_s = np.concatenate([block.start_s + block.series["offset_s"] for block in blocks]).tolist()
    ends_s = np.concatenate([[*(b.start_s + b.series["offset_s"][1:]), b.end_s] for b in blocks]).tolist()
    lanes = np.nan_to_num(np.column_stack([steps["camera"], steps["activity"]]).astype(float)).T
    for lane, (title, values, least) in enumerate(zip(_TITLES, lanes, [*5 * SLOWEST, 0.05], strict=True)):
        limit, zero = max(least, float(np.percentile(np.abs(values), 99.5))), (lane + 0.55) * _LANE_PX
        heights = (zero - 0.4 * _LANE_PX * np.clip(values / limit, -1, 1)).tolist()
        for start_s, end_s, y in zip(starts_s, ends_s, heights, strict=True):
            pen.rectangle((x(start_s), min(y, zero), x(end_s), max(y, zero)), "steelblue")
        pen.text((_MARGIN_PX + 4, lane * _LANE_PX + 2), f"{title}, up to {limit:.2g}", "black")
    for time_s in events.cuts(blocks):
        pen.line((x(time_s), 0, x(time_s), bottom), "crimson")
    for time_s in np.linspace(0, duration_s, 11).tolist():
        pen.text((x(time_s), bottom + 8), clock(time_s), "black", anchor="mt")
    return image


def sheet(path: str | Path, info: MediaInfo, blocks: Sequence[Block]) -> Image.Image:
    """The middle frames of evenly chosen blocks, each with its arrows and its time."""
    indices = np.linspace(0, len(blocks) - 1, min(len(blocks), _SHEET_FRAMES)).round().astype(int)
    chosen = [blocks[index] for index in indices]
    jpegs = read_frames(
        path, info, [(block.start_s + block.end_s) / 2 for block in chosen], max_side=_TILE_PX
    )
    tiles = [
        Image.open(io.BytesIO(draw_arrows(jpeg, block))) for jpeg, block in zip(jpegs, chosen, strict=True)
    ]
    width, height = max(tile.width for tile in tiles), max(tile.height for tile in tiles) + 18
    image = Image.new(
        "RGB", (width * min(len(tiles), _SHEET_COLUMNS), height * -(-len(tiles) // _SHEET_COLUMNS))
    )
    for index, (tile, block) in enumerate(zip(tiles, chosen, strict=True)):
        left, top = index % _SHEET_COLUMNS * width, index // _SHEET_COLUMNS * height
        image.paste(tile, (left, top))
        ImageDraw.Draw(image).text(
            (left + 4, top + height - 15), f"{clock(block.start_s)} to {clock(block.end_s)}"
        )
    return image
