"""Turns planned shots into frames."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from .footage import FPS, HEIGHT, WIDTH, Pixels, read_clip, to_i420, to_rgb
from .labels import Clip, Labels, Thing
from .plan import Cameo, Shot, excerpt_frames

CUT_OUT_PX = 50  # the side of a square with the same area as a cut-out's box
HOP_PX = 60


def render(shots: Iterable[Shot], labels: Labels, paths: dict[str, Path]) -> Iterator[Pixels]:
    filler: dict[str, list[Pixels]] = {}
    for shot in shots:
        source = filler.get(shot.clip) or read_excerpt(paths[shot.clip], labels.clips[shot.clip])
        if shot.filler:
            filler[shot.clip] = source
        sprites = [_cut_out(cameo.thing, paths[cameo.thing.clip]) for cameo in shot.cameos]
        for index in range(shot.frames):
            rgb = _look(
                to_rgb(there_and_back(source, shot.skip_frames + int(index * shot.speed))), shot, index
            )
            yield to_i420(_paste(rgb, shot.cameos, sprites, index / FPS) if sprites else rgb)


def read_excerpt(path: Path, clip: Clip) -> list[Pixels]:
    first, count = round(clip.excerpt_s[0] * FPS), excerpt_frames(clip)
    frames = list(islice(read_clip(path, clip.focus_y), first, first + count))
    if len(frames) < count:
        raise ValueError(f"{path.name} ends before {clip.excerpt_s[1]:g} s; shorten its excerpt_s.")
    return frames


def there_and_back(frames: list[Pixels], index: int) -> Pixels:
    """Plays a short source forwards, then backwards, so that a long shot has no jump in it."""
    index %= 2 * len(frames)
    return frames[min(index, 2 * len(frames) - 1 - index)]


def _look(rgb: Pixels, shot: Shot, index: int) -> Pixels:
    """Applies the shot's crop, mirror and colour."""
    first, last = shot.views
    done = index / shot.frames
    size = first.size * (last.size / first.size) ** done
    left = (first.x + (last.x - first.x) * done) * (1 - size) * WIDTH
    top = (first.y + (last.y - first.y) * done) * (1 - size) * HEIGHT
    picture: cv2.typing.MatLike = rgb
    if first != last:  # whole-pixel crops would make a slow move judder
        matrix = np.array([[size, 0, left], [0, size, top]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        picture = cv2.warpAffine(rgb, matrix, (WIDTH, HEIGHT), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    elif size < 1:
        crop = rgb[int(top) : int(top + size * HEIGHT), int(left) : int(left + size * WIDTH)]
        picture = cv2.resize(crop, (WIDTH, HEIGHT))
    if shot.mirror:
        picture = cv2.flip(picture, 1)
    if shot.gains:
        picture = cv2.transform(picture, np.diag(shot.gains))
    return np.asarray(picture, np.uint8)


def _cut_out(thing: Thing, path: Path) -> Image.Image:
    frame = next(islice(read_clip(path, 0.5), round(thing.time_s * FPS), None))
    mask = Image.new("L", (WIDTH, HEIGHT))
    ImageDraw.Draw(mask).polygon(thing.outline, fill=255)
    image = Image.fromarray(to_rgb(frame))
    image.putalpha(mask.filter(ImageFilter.GaussianBlur(1)))
    image = image.crop(mask.getbbox())
    scale = CUT_OUT_PX / math.sqrt(image.width * image.height)
    return image.resize((round(image.width * scale), round(image.height * scale)))


def _paste(rgb: Pixels, cameos: tuple[Cameo, ...], sprites: list[Image.Image], time_s: float) -> Pixels:
    image = Image.fromarray(rgb)
    for cameo, sprite in zip(cameos, sprites, strict=True):
        x, y = _position(cameo, time_s, margin_px=sprite.width / 2 + 1)
        image.paste(sprite, (round(x - sprite.width / 2), round(y - sprite.height / 2)), sprite)
    return np.asarray(image)


def _position(cameo: Cameo, time_s: float, margin_px: float) -> tuple[float, float]:
    """The cut-out's centre. Before and after its action it rests on its spot or just outside the picture."""
    done = min(1, max(0, (time_s - cameo.start_s) / (cameo.end_s - cameo.start_s)))
    x, y = cameo.spot
    left, right = -margin_px, WIDTH + margin_px
    nearest = left if x < WIDTH / 2 else right
    from_x, to_x = {
        "cross": (left, right) if cameo.rightward else (right, left),
        "taken": (x, nearest),
        "left": (nearest, x),
        "hop": (x, x),
    }[cameo.action]
    return from_x + (to_x - from_x) * done, y - HOP_PX * abs(math.sin(math.pi * cameo.hops * done))
