"""Makes a block's motion searchable: by likeness, as a vector, and by name, as tags."""

import numpy as np
from numpy.typing import NDArray

from motion.estimation.labels import SLOWEST
from motion.events import heading
from motion.records import CAMERA_LABELS, Block, Region, area

DESCRIPTOR_LENGTH = 35
TAGS = (*CAMERA_LABELS, "object_left", "object_right", "object_up", "object_down", "activity", "cut")

_SLOWEST_CROSSING = 0.03  # of the frame, a second
_COMPASS = np.exp(2j * np.pi * np.arange(8) / 8)


def describe_block(block: Block) -> NDArray[np.float32]:
    """A unit vector of the camera's move, and of the directions, speeds and places of what else moves."""
    camera = np.zeros(len(CAMERA_LABELS) + 1)
    if block.camera is None:
        camera[-1] = 1
    else:
        rates = np.array([block.camera.pan, block.camera.tilt, block.camera.zoom, block.camera.roll])
        signed = np.outer(rates / SLOWEST, [1, -1]).ravel()
        strengths = [*np.log1p(np.maximum(signed, 0)) / 3, 0.5, 0.4]
        camera[:-1] = np.where(np.isin(CAMERA_LABELS, block.camera.labels), strengths, 0)
    objects = _objects(block) if block.regions else np.zeros(DESCRIPTOR_LENGTH - len(camera))
    return _unit(np.concatenate([camera, objects])).astype(np.float32)


def _objects(block: Block) -> NDArray[np.float64]:
    boxes = block.patches["box"].astype(float)
    weights = (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])
    velocities = block.patches["velocity"].astype(float) @ [1, 1j]
    speeds = np.abs(velocities) + 1e-6
    directions = (weights * np.sqrt(speeds)) @ np.maximum(
        ((velocities / speeds)[:, None] / _COMPASS).real, 0
    ) ** 4
    paces = weights @ np.exp(-((np.log(speeds)[:, None] - np.log([0.02, 0.07, 0.25, 0.9])) ** 2))
    places = block.field[..., 2].reshape(3, 3, 4, 4).sum(axis=(1, 3)).ravel().astype(float)
    strength = 0.4 + 0.6 * np.tanh(block.activity / 0.02)
    return np.asarray(strength * np.concatenate([_unit(directions), 0.4 * _unit(paces), 0.5 * _unit(places)]))


def _unit(vector: NDArray[np.float64]) -> NDArray[np.float64]:
    return vector / max(float(np.linalg.norm(vector)), 1e-12)


def tags(block: Block) -> list[str]:
    """Those of `TAGS` that apply. The list is empty where nothing could be measured."""
    found = set(block.camera.labels if block.camera else ())
    found |= {
        f"object_{heading(region.dx, region.dy)}" for region in block.regions if _crosses(region, block)
    }
    found |= {tag for tag, applies in (("activity", block.regions), ("cut", block.cut)) if applies}
    return [tag for tag in TAGS if tag in found]


def _crosses(region: Region, block: Block) -> bool:
    """Whether it has a clear direction, and is more than a speck beside the block's main region."""
    return abs(complex(region.dx, region.dy)) >= _SLOWEST_CROSSING and area(region.box) >= 0.15 * area(
        block.regions[0].box
    )
