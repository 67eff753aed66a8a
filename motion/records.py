"""What is known about a file and about its motion. Times are seconds and ranges are half-open."""

import dataclasses
import math
import struct
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Box = tuple[float, float, float, float]  # left, top, right, bottom, as fractions of the displayed frame

# The order is part of the stored format: append only.
CAMERA_LABELS = (
    "pan_right",
    "pan_left",
    "tilt_up",
    "tilt_down",
    "zoom_in",
    "zoom_out",
    "roll_clockwise",
    "roll_counterclockwise",
    "shake",
    "static",
)
FIELD_SHAPE = (9, 16, 3)
# One row a step, which lasts until the next row. `camera` is pan, tilt, zoom and roll, or NaN if unmeasured.
SERIES = np.dtype([("offset_s", "<f4"), ("camera", "<f2", 4), ("activity", "<f2")])
# One row for each moving patch in a step. `box` is in 255ths of the frame and `velocity` is dx, dy.
PATCHES = np.dtype([("step", "<u2"), ("box", "u1", 4), ("velocity", "<f2", 2)])

_VERSION = 1
_HEADER = struct.Struct("<dd?d4dHHHH")
_REGION = struct.Struct("<6h")


def area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


@dataclass(frozen=True)
class MediaInfo:
    """A probed file. Every field is plain JSON."""

    duration_s: float
    width: int  # as displayed; 0 without a picture
    height: int
    has_video: bool
    has_audio: bool
    codec: str
    origin_s: float  # the container's time at our time 0
    recorded_at: str | None
    warnings: list[str]
    stream_index: int = 0  # the picture, or the sound where there is none
    picture_end_s: float | None = None  # of a camera that stops before another
    audio_tracks: int = 0  # those that are heard; 0 in a record from before 0.3.0
    frame_s: float = 0.0  # the usual time between frames
    longest_frame_s: float = 0.0
    anchor_gap_s: float = 0.0  # the usual time between frames that are not B-frames
    longest_gop_s: float = 0.0
    transpose: bool = False  # to display a frame: transpose it, then flip it
    flip_x: bool = False
    flip_y: bool = False
    chunk_starts_s: list[float] = dataclasses.field(default_factory=list)
    gaps_s: list[list[float]] = dataclasses.field(default_factory=list)  # ranges lost from the container
    # For formats without an index: [time_s, byte position, clock shift_s] of some key frames.
    seek_points: list[list[float]] = dataclasses.field(default_factory=list)


@dataclass(frozen=True)
class Camera:
    """How the camera moves, a second."""

    pan: float  # frame widths, positive to the right
    tilt: float  # frame heights, positive upward
    zoom: float  # relative growth, positive inward
    roll: float  # degrees, positive clockwise
    labels: tuple[str, ...]


@dataclass(frozen=True)
class Region:
    """Something that moves against the background: the box that it sweeps, and its mean velocity."""

    box: Box
    dx: float  # frame widths a second, positive to the right
    dy: float  # frame heights a second, positive downward


@dataclass(frozen=True, eq=False)
class Block:
    """A few seconds of one shot."""

    start_s: float
    end_s: float
    cut: bool  # a new shot starts here; False at the start of the video
    camera: Camera | None  # None where it could not be measured
    regions: tuple[Region, ...]  # the most prominent first
    activity: float  # the mean share of the frame that moves against the background
    # Per cell: mean dx and dy against the background (127 * signed square root), and 127 * share of the time.
    field: NDArray[np.int8] = dataclasses.field(
        default_factory=lambda: np.zeros(FIELD_SHAPE, np.int8), repr=False
    )
    series: NDArray[np.void] = dataclasses.field(default_factory=lambda: np.zeros(0, SERIES), repr=False)
    patches: NDArray[np.void] = dataclasses.field(default_factory=lambda: np.zeros(0, PATCHES), repr=False)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Block) and self.to_bytes() == other.to_bytes()

    def __hash__(self) -> int:
        return hash((self.start_s, self.end_s))

    def reply(self) -> dict[str, Any]:
        """This block as `GET /videos/{id}/motion` gives it."""
        camera = self.camera and {**dataclasses.asdict(self.camera), "labels": list(self.camera.labels)}
        return {
            "start_s": self.start_s,
            "end_s": self.end_s,
            "camera": camera,
            "activity": round(self.activity, 4),
            "regions": [{"box": list(r.box), "dx": r.dx, "dy": r.dy} for r in self.regions],
        }

    def to_bytes(self) -> bytes:
        """A version byte, then zlib over a header and the arrays. Regions keep three decimals."""
        camera = self.camera or Camera(math.nan, math.nan, math.nan, math.nan, ())
        header = _HEADER.pack(
            *(self.start_s, self.end_s, self.cut, self.activity),
            *(camera.pan, camera.tilt, camera.zoom, camera.roll),
            sum(1 << CAMERA_LABELS.index(label) for label in camera.labels),
            *(len(self.regions), len(self.series), len(self.patches)),
        )
        regions = [_REGION.pack(*(round(v * 1000) for v in (*r.box, r.dx, r.dy))) for r in self.regions]
        arrays = [self.field.tobytes(), self.series.tobytes(), self.patches.tobytes()]
        return bytes([_VERSION]) + zlib.compress(b"".join([header, *regions, *arrays]))

    @classmethod
    def from_bytes(cls, data: bytes) -> "Block":
        if data[:1] != bytes([_VERSION]):
            raise ValueError(
                "This motion record is damaged or from a newer gopzoom. Upgrade, or ingest again."
            )
        body = zlib.decompress(data[1:])
        start_s, end_s, cut, activity, pan, tilt, zoom, roll, bits, *counts = _HEADER.unpack_from(body)
        labels = tuple(label for bit, label in enumerate(CAMERA_LABELS) if bits >> bit & 1)
        camera = None if math.isnan(pan) else Camera(pan, tilt, zoom, roll, labels)
        at = _HEADER.size + counts[0] * _REGION.size
        regions = tuple(
            Region((left / 1000, top / 1000, right / 1000, bottom / 1000), dx / 1000, dy / 1000)
            for left, top, right, bottom, dx, dy in _REGION.iter_unpack(body[_HEADER.size : at])
        )
        field = np.frombuffer(body, np.int8, math.prod(FIELD_SHAPE), at).reshape(FIELD_SHAPE)
        series = np.frombuffer(body, SERIES, counts[1], at + field.nbytes)
        patches = np.frombuffer(body, PATCHES, counts[2], at + field.nbytes + series.nbytes)
        return cls(start_s, end_s, cut, camera, regions, activity, field, series, patches)


@dataclass(frozen=True)
class Picture:
    """A frame that stands for a block, or with `box` a close-up of what moves in it."""

    start_s: float  # of its block
    time_s: float
    jpeg: bytes = dataclasses.field(repr=False)
    box: Box | None
    changed: bool  # False if it looks like the chunk's last changed picture
