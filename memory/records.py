"""The typed records that leave the memory package. Times are seconds; ranges are half-open."""

from dataclasses import dataclass
from datetime import datetime, time, timedelta
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from memory.errors import ConflictError
from motion.records import Box, MediaInfo

Vectors = NDArray[np.float32]

DAY_S = 86_400

Status = Literal["queued", "processing", "ready", "failed"]
TimeSource = Literal["tag", "name", "user"]
TextKind = Literal["speech", "screen", "page"]


def camera_id(upload_id: str, camera: int) -> str:
    """Each camera of a file is a video. The first has the upload's id."""
    return upload_id if camera == 1 else f"{upload_id}x{camera}"


def upload_id_of(video_id: str) -> str:
    return video_id.partition("x")[0]


def block_id(video_id: str, start_s: float) -> str:
    return f"{video_id}:{round(start_s * 1000)}"


@dataclass(frozen=True)
class Span:
    start_s: float
    end_s: float

    @property
    def length_s(self) -> float:
        return self.end_s - self.start_s

    @property
    def middle_s(self) -> float:
        return (self.start_s + self.end_s) / 2

    def overlaps(self, other: "Span") -> bool:
        return self.start_s < other.end_s and other.start_s < self.end_s

    def holds(self, time_s: float) -> bool:
        return self.start_s <= time_s < self.end_s

    def within(self, bounds: "Span") -> "Span":
        """The part of this span inside `bounds`."""
        return Span(max(self.start_s, bounds.start_s), min(self.end_s, bounds.end_s))

    def widened(self, by_s: float) -> "Span":
        return Span(self.start_s - by_s, self.end_s + by_s)

    def spaced_times(self, count: int) -> list[float]:
        """The middles of `count` equal parts."""
        return [self.start_s + self.length_s * (index + 0.5) / count for index in range(count)]


@dataclass(frozen=True)
class Video:
    id: str
    sha256: str
    name: str
    collections: list[str]
    """In the order in which it joined them."""
    recorded_at: datetime | None
    status: Status
    stage: str
    progress: float
    searchable: bool
    info: MediaInfo
    warnings: list[str]
    damaged_s: list[list[float]]
    """The ranges that could not be read."""
    error: str | None
    run: str
    """Names the current attempt at ingest; a retry gets a new one."""
    embedders: str
    revision: int
    """Rises whenever the video's contents change, so that every process can keep a cache."""
    answerable: bool = False
    """An ingest has finished. Another, as for new subtitles, does not take that away."""
    waiting: str | None = None
    """The outage that its ingest is waiting out."""
    recorded_at_source: TimeSource | None = None
    camera: int = 1
    cameras: int = 1
    """How many its file has. They share all but their pictures, and the first holds the speech."""

    @property
    def upload_id(self) -> str:
        return upload_id_of(self.id)

    @property
    def camera_ids(self) -> list[str]:
        return [camera_id(self.upload_id, camera) for camera in range(1, self.cameras + 1)]

    def holder_of(self, kind: TextKind) -> str:
        """The id under which its text of one kind is stored."""
        return self.upload_id if kind == "speech" else self.id

    def require_upload(self) -> None:
        if self.camera > 1:
            raise ConflictError(
                f"This is a camera of the video {self.upload_id}. Use that id, which covers all its cameras."
            )

    @property
    def span(self) -> Span:
        return Span(0.0, self.info.duration_s)

    def clock_time(self, time_s: float) -> datetime | None:
        """When a position was recorded, to the second."""
        return self.recorded_at and self.recorded_at + timedelta(seconds=round(time_s))

    def position_at(self, of_day: time) -> float:
        """Where the recording first reaches a time of day. If it never does, the nearer place outside."""
        if not (began := self.recorded_at):
            raise ValueError("The time of recording is not known.")
        moment = datetime.combine(began.date(), of_day, of_day.tzinfo or began.tzinfo)
        time_s = (moment - began).total_seconds() % DAY_S
        return time_s - DAY_S if time_s - self.info.duration_s > DAY_S - time_s else time_s


@dataclass(frozen=True)
class Filter:
    """Which videos a search or a question covers. The empty filter is the whole library."""

    video_ids: tuple[str, ...] | None = None
    collection: str | None = None
    recorded_after: datetime | None = None
    recorded_before: datetime | None = None
    sha256: str | None = None


@dataclass(frozen=True)
class Still(Span):
    """A stored picture of the block that spans this range: the whole frame, or a crop of what moves."""

    time_s: float
    box: Box | None = None


@dataclass(frozen=True)
class Passage(Span):
    """Timed text: something said, something on screen, or a page's caption."""

    kind: TextKind
    text: str
    speaker: str | None = None

    @property
    def words(self) -> str:
        """The text, less the speaker's name that subtitles put before it."""
        return self.text.removeprefix(f"{self.speaker}: ") if self.speaker else self.text

    @property
    def title(self) -> str:
        """The first line of a screen that has several."""
        first, _, rest = self.text.partition("\n")
        return first if rest and self.kind == "screen" else ""


@dataclass(frozen=True)
class Voice:
    """How a speaker sounds in one sentence, so that later steps of ingest know them again."""

    speaker: str
    tracks: frozenset[int]
    seconds: float
    vector: Vectors


@dataclass(frozen=True)
class Speaker:
    name: str
    seconds: float
    segments: int
    first_s: float


@dataclass(frozen=True)
class Page(Span):
    """What the agents saw in a few blocks, independent of any question."""

    caption: str
    motion: str
    made_by: str


@dataclass(frozen=True)
class Summary(Span):
    """Part of the global memory: a chapter, the whole video, or the compressed whole."""

    level: Literal["chapter", "video", "compressed"]
    title: str
    text: str
    made_by: str


@dataclass(frozen=True)
class Hit(Span):
    video_id: str
    score: float
    source: Literal["picture", "motion"] | TextKind
    text: str = ""
