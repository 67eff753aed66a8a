"""Clips with known motion, made from real footage, for `benchmarks.motion_accuracy`."""

import math
from contextlib import closing
from fractions import Fraction
from functools import lru_cache

import cv2
import numpy as np

from motion.decoding.render import Renderer
from motion.errors import MediaError
from motion.frames import FrameReader
from motion.probe import probe
from motion.records import CAMERA_LABELS
from tests.clips import paste, view, write_video

SIZE = (640, 360)
SCENE = (960, 540)
FPS = 25
FIXED_GOP = "scenecut=0:b-adapt=0:keyint=60"
# name: extension, encoder, pixel format, options
ENCODINGS = {
    "h264 defaults": ("mp4", "libx264", "yuv420p", {}),
    "h264 no B-frames": ("mp4", "libx264", "yuv420p", {"preset": "veryfast", "bf": "0", "g": "25"}),
    "h264 8 refs, crf 32": ("mkv", "libx264", "yuv420p", {"preset": "faster", "refs": "8", "crf": "32"}),
    "h264 fixed GOP": ("ts", "libx264", "yuv420p", {"preset": "veryfast", "x264-params": FIXED_GOP}),
    "h264 ultrafast": ("mp4", "libx264", "yuv420p", {"preset": "ultrafast"}),
    "mpeg2": ("mpg", "mpeg2video", "yuv420p", {"b": "1500k", "bf": "2", "g": "15"}),
    "mpeg4": ("avi", "mpeg4", "yuv420p", {"b": "900k", "bf": "2", "g": "100"}),
    "hevc": ("mp4", "libx265", "yuv420p", {"preset": "ultrafast", "x265-params": "log-level=none:pools=1"}),
    "vp8": ("webm", "libvpx", "yuv420p", {"b": "700k", "deadline": "realtime", "cpu-used": "-6"}),
    "vp9": ("webm", "libvpx-vp9", "yuv420p", {"b": "500k", "deadline": "realtime", "cpu-used": "7"}),
    "av1": ("mkv", "libsvtav1", "yuv420p", {"preset": "11", "svtav1-params": "lp=1"}),
    "mjpeg": ("avi", "mjpeg", "yuvj420p", {"b": "4000k"}),
    "prores": ("mov", "prores", "yuv422p10le", {"profile": "0"}),
    "gif": ("gif", "gif", "rgb8", {}),
}
HAZARDS = ("none", "large subject", "black bars", "logo", "flat sky")
STORAGES = ("plain", "rotated", "mirrored", "anamorphic", "variable rate")
SPEEDS = ((0.02, 0.5), (0.03, 0.5), (0.03, 0.3), (2.0, 20.0))  # the ranges of pan, tilt, zoom and roll
DIRECTIONS = {"right": 1, "left": -1, "down": 1j, "up": -1j}
NOISE = np.random.default_rng(0).normal(0, 2, (SIZE[1] + 64, SIZE[0] + 64, 3)).round().astype(np.int8)


@lru_cache
def _info(clip):
    return probe(clip)


def videos(folder):
    for path in sorted(folder.iterdir()):
        try:
            if probe(path).has_video:
                yield path
        except MediaError:
            print(f"Skipping {path.name}: not a video")


def footage(clip, rng, seconds, *, live, size=SCENE):
    """RGB frames from a random place in a clip: as it plays, or one frame held."""
    info = _info(clip)
    start_s = rng.uniform(0.1, 0.9) * max(info.duration_s - seconds * live, 0)
    renderer, last, scene = Renderer(info), None, None
    with closing(FrameReader(clip, info)) as reader:
        for index in range(round(seconds * FPS)):
            shown = reader.at(start_s + live * index / FPS)
            if shown is not last:
                last, scene = shown, cv2.resize(renderer.still(shown, size[0])[..., ::-1], size)
            yield scene


def sprite(clips, rng, width, height):
    """The middle of a frame of some clip."""
    (scene,) = footage(clips[rng.integers(len(clips))], rng, 1 / FPS, live=False)
    return cv2.resize(scene[90:450, 280:680], (round(width), round(height)), interpolation=cv2.INTER_AREA)


def save(stem, frames, rng, encoding, storage="plain"):
    """Add sensor noise, store the frames in the given way, and encode them."""
    extension, codec, pix_fmt, options = ENCODINGS[encoding]
    corners = iter(rng.integers(0, 64, (10_000, 2)))
    noises = (NOISE[y : y + SIZE[1], x : x + SIZE[0]] for y, x in corners)
    frames = (cv2.add(frame, noise, dtype=cv2.CV_8U) for frame, noise in zip(frames, noises, strict=False))
    extra = {}
    if storage == "rotated":
        frames = (np.rot90(frame) for frame in frames)
        extra["configure"] = lambda stream: stream.set_display_rotation(-90)
    elif storage == "mirrored":
        frames = (frame[:, ::-1] for frame in frames)
        extra["configure"] = lambda stream: stream.set_display_rotation(0, hflip=True)
    elif storage == "anamorphic":
        frames = (cv2.resize(frame, (480, SIZE[1])) for frame in frames)
        extra["configure"] = lambda stream: setattr(
            stream.codec_context, "sample_aspect_ratio", Fraction(4, 3)
        )
    elif storage == "variable rate":
        kept = [(index / FPS, frame) for index, frame in enumerate(frames) if not index or rng.random() < 0.6]
        extra["times_s"], frames = zip(*kept, strict=True)
    path = stem.with_suffix(f".{extension}")
    write_video(path, frames, fps=FPS, codec=codec, pix_fmt=pix_fmt, options=options, **extra)
    return path.name


def camera_case(stem, rng, encoding, clip, clips, live):
    """A move of 3 s, alone or after a pause."""
    kind = int(rng.integers(8))
    rates = np.zeros(4)
    rates[kind // 2] = math.exp(rng.uniform(*np.log(SPEEDS[kind // 2]))) * (-1) ** kind
    pause_s, hazard = float(rng.choice([0, 1.6])), str(rng.choice(HAZARDS))
    storage = str(rng.choice(STORAGES)) if ENCODINGS[encoding][0] in ("mp4", "mov") else "plain"
    subject = sprite(clips, rng, 0.45 * SIZE[0], 0.85 * SIZE[1])
    drift = rng.choice([-0.1, 0.1])

    def frames():
        for index, scene in enumerate(footage(clip, rng, pause_s + 3, live=live)):
            t = max(index / FPS - pause_s, 0) - 1.5
            if hazard == "flat sky":
                scene = np.vstack([np.full((250, SCENE[0], 3), (150, 190, 235), np.uint8), scene[250:]])
            pan, tilt, zoom, roll = rates * t
            frame = view(scene, SIZE, complex(pan * SIZE[0], -tilt * SIZE[1]), math.exp(zoom), roll)
            if hazard == "large subject":
                frame = paste(frame, subject, 0.5 + drift * (index / FPS - 2), 0.57)
            elif hazard == "black bars":
                frame[:46] = frame[-46:] = 0
            elif hazard == "logo":
                cv2.putText(frame, "CHANNEL 7", (430, 45), cv2.FONT_HERSHEY_DUPLEX, 1.1, (255, 255, 255), 2)
                frame[-40:] = 230
                cv2.putText(frame, "A caption that stays where it is", (20, 348), 0, 1.0, (0, 0, 90), 2)
            yield frame

    file = save(stem, frames(), rng, encoding, storage)
    truth = {"label": CAMERA_LABELS[kind], "rates": rates.tolist(), "pause_s": pause_s}
    return {"file": file, "hazard": hazard, "storage": storage, **truth}


def object_case(stem, rng, encoding, clip, clips, live):
    """A thing crosses a held frame, while the camera is still or pans."""
    direction, pan = (
        str(rng.choice(list(DIRECTIONS))),
        float(rng.choice([0, 0, -1, 1]) * rng.uniform(0.03, 0.15)),
    )
    velocity = DIRECTIONS[direction] * rng.uniform(0.05, 0.25)
    side = rng.uniform(0.06, 0.22) * SIZE[0]
    thing = sprite(clips, rng, side, side)

    def frames():
        for index, scene in enumerate(footage(clip, rng, 2.4, live=False)):
            t = index / FPS - 1.2
            place = 0.5 + 0.5j + (velocity - pan) * t
            yield paste(view(scene, SIZE, pan * SIZE[0] * t), thing, place.real, place.imag)

    return {"file": save(stem, frames(), rng, encoding), "direction": direction, "pan": pan}


def repetition_case(stem, rng, encoding, clip, clips, live):
    """A thing goes there and back at an uneven pace, in some cases resting in between."""
    count, usual_s, rest_s = int(rng.integers(3, 10)), rng.uniform(0.5, 1.6), rng.choice([0, 0, 0.6])
    swing, side = rng.choice([1, 1j]) * rng.uniform(0.05, 0.25), rng.uniform(0.1, 0.25) * SIZE[0]
    thing, reach = sprite(clips, rng, side, side), [0.0] * 10
    for _ in range(count):
        phases = np.linspace(0, 2 * np.pi, round(usual_s * rng.uniform(0.8, 1.2) * FPS), endpoint=False)
        reach += [*(rng.uniform(0.8, 1.2) * (1 - np.cos(phases)) / 2), *[0.0] * round(rest_s * FPS)]
    (scene,) = footage(clip, rng, 1 / FPS, live=False, size=SIZE)
    places = 0.4 + 0.4j + swing * np.array([*reach, *[0.0] * 10])
    frames = (paste(scene, thing, place.real, place.imag) for place in places)
    return {"file": save(stem, frames, rng, encoding), "count": count}


def cut_case(stem, rng, encoding, clip, clips, live):
    """Five clips joined as they play. A piece may hold a cut of its own, which then counts as an extra."""
    lengths = rng.integers(15, 40, 5)
    pieces = zip(rng.choice(len(clips), 5, replace=False), lengths, strict=True)
    frames = (f for index, n in pieces for f in footage(clips[index], rng, n / FPS, live=True, size=SIZE))
    return {"file": save(stem, frames, rng, encoding), "cuts_s": (lengths.cumsum()[:-1] / FPS).tolist()}
