"""Tiny synthetic clips with known motion, made with PyAV alone.

make_clip(tmp_path / "pan.mp4", seconds=3, pan=0.1)
write_video(path, [*film(scenery(1), 2), *film(scenery(2), 2, zoom=0.1)])      # a cut at 2 s
write_video(path, with_object(film(scenery(), 3), lambda t: (0.2 + 0.2 * t, 0.5)))
write_video(path, solid((255, 0, 0), 2), audio=tone(2))
"""

import math
from fractions import Fraction
from itertools import chain, count

import av
import cv2
import numpy as np

from services.training.staging import paste, view

SIZE = (320, 192)
FPS = 25
RATE_HZ = 16000


def scenery(seed=0, size=(640, 480)):
    """An RGB picture with detail at every scale. Different seeds look like different places."""
    rng = np.random.default_rng(seed)
    layers = [
        cv2.resize(
            rng.normal(size=(size[1] // px + 2, size[0] // px + 2, 3)), size, interpolation=cv2.INTER_CUBIC
        )
        for px in (5, 16, 60)
    ]
    return np.clip(rng.uniform(90, 160, 3) + 28 * sum(layers), 0, 255).astype(np.uint8)


def solid(rgb, seconds, size=SIZE, fps=FPS):
    """Frames of one colour."""
    return [np.full((size[1], size[0], 3), rgb, np.uint8)] * round(seconds * fps)


def film(scene, seconds, *, pan=0.0, tilt=0.0, zoom=0.0, roll=0.0, size=SIZE, fps=FPS, times_s=None):
    """Frames of a steady camera move, in the units of `motion.records.Camera`. It is centred halfway."""
    for time_s in np.arange(round(seconds * fps)) / fps if times_s is None else times_s:
        t = time_s - seconds / 2
        yield view(scene, size, complex(pan * size[0], -tilt * size[1]) * t, math.exp(zoom * t), roll * t)


def with_object(frames, place, *, size=(48, 48), fps=FPS, seed=99):
    """The frames with a textured patch at `place(time_s)`, which gives fractions of the frame."""
    sprite = scenery(seed, size)
    return (paste(frame, sprite, *place(index / fps)) for index, frame in enumerate(frames))


def tone(seconds, hertz=440.0):
    """Mono samples at `RATE_HZ`."""
    return (0.3 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * RATE_HZ)) / RATE_HZ)).astype(
        np.float32
    )


def write_video(
    path,
    frames,
    *,
    fps=FPS,
    codec="libx264",
    options=None,
    pix_fmt="yuv420p",
    format=None,
    times_s=None,
    audio=None,
    container_options=None,
    metadata=None,
    configure=None,
):
    """Encode RGB frames and any mono `audio`. `configure(stream)` may set rotation, aspect or colours."""
    frames = iter(frames)
    first = next(frames)
    tick = Fraction(1, fps) if times_s is None else Fraction(1, 1000)
    stamps = count() if times_s is None else (round(time_s * 1000) for time_s in times_s)
    if options is None:
        options = {"preset": "veryfast"} if codec == "libx264" else {}
    with av.open(str(path), "w", format, container_options=container_options or {}) as output:
        output.metadata.update(metadata or {})
        stream = output.add_stream(codec, fps, options=dict(options))
        context = stream.codec_context
        context.height, context.width = first.shape[:2]
        context.pix_fmt, context.time_base, context.thread_count = pix_fmt, tick, 1
        if configure:
            configure(stream)
        sound = [] if audio is None else _encode_sound(output, audio)
        for pixels, stamp in zip(chain([first], frames), stamps, strict=False):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), format="rgb24")
            frame.pts, frame.time_base = stamp, tick
            output.mux(stream.encode(frame))
            while sound and sound[0].pts * sound[0].time_base <= stamp * tick:
                output.mux(sound.pop(0))
        output.mux([*stream.encode(None), *sound])
    return path


def write_audio(path, samples):
    """A file with sound and no picture, such as `.m4a`."""
    with av.open(str(path), "w") as output:
        output.mux(_encode_sound(output, samples))
    return path


def _encode_sound(output, samples):
    stream = output.add_stream("libopus" if output.format.name == "webm" else "aac", RATE_HZ, layout="mono")
    frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
    frame.sample_rate, frame.pts, frame.time_base = RATE_HZ, 0, Fraction(1, RATE_HZ)
    return [*stream.encode(frame), *stream.encode(None)]


def make_clip(path, seconds=2.0, *, seed=0, pan=0.0, tilt=0.0, zoom=0.0, roll=0.0, **encoding):
    """One shot of one scene. `encoding` goes to `write_video`."""
    frames = film(
        scenery(seed), seconds, pan=pan, tilt=tilt, zoom=zoom, roll=roll, fps=encoding.get("fps", FPS)
    )
    return write_video(path, frames, **encoding)
