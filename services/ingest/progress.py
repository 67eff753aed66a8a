"""What an ingest has yet to do: the parts that are not indexed, its place in the queue, and the time left."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate
from math import ceil

import numpy as np

from memory.catalog.videos import Catalog, InLine
from memory.files.folder import DataFolder
from memory.records import Video
from motion.times import clock

SPEECH_STEP_S = 180.0
SUBTITLED = "subtitled"
TURN_S = 5.0
"""A video that has worked this long lets the others have a turn."""
# In the order of ingest: each stage's work for a second of video, in seconds on two cores.
WORK = {"speech": 0.07, "pictures": 0.08, "screen text": 0.05, "summary": 0.02}
SUMMARY_WORK = 4.0  # however short the video
REMEMBERED_WORK = 20.0


@dataclass(frozen=True)
class Forecast:
    queue_place: int | None = None
    seconds_left: float | None = None


class Pace:
    """How many seconds a unit of each stage's work has lately taken. All workers of a folder share it."""

    def __init__(self, folder: DataFolder) -> None:
        self._folder, self._path = folder, folder.cache / "pace.json"

    def read(self) -> dict[str, float]:
        known = json.loads(self._path.read_bytes()) if self._path.exists() else {}
        return dict.fromkeys(WORK, 1.0) | known

    def record(self, stage: str, work: float, seconds: float) -> None:
        paces = self.read()
        paces[stage] = (paces[stage] * REMEMBERED_WORK + seconds) / (REMEMBERED_WORK + work)
        with suppress(OSError):  # a forecast is not worth an ingest
            self._folder.write(self._path, json.dumps(paces).encode())


def step_name(video: Video, kind: str, start_s: float | None = None) -> str:
    name = kind if start_s is None else f"{kind} {start_s}"
    return name if video.camera == 1 else f"camera {video.camera} {name}"


def subtitles_step(folder: DataFolder, video: Video) -> str:
    """New subtitles make a new step."""
    uploaded = folder.subtitles(video.upload_id)
    return f"subtitles {uploaded.stat().st_mtime_ns if uploaded.exists() else 0}"


def speech_starts_s(video: Video) -> list[float]:
    count = ceil(video.info.duration_s / SPEECH_STEP_S) if video.info.has_audio and video.camera == 1 else 0
    return [index * SPEECH_STEP_S for index in range(count)]


def unindexed(video: Video, finished: Collection[str]) -> Iterator[str]:
    """In words, from the steps of its file that have finished."""
    chunks_s = [0.0, *video.info.chunk_starts_s] if video.info.has_video else []
    heard_s = [] if SUBTITLED in finished else speech_starts_s(video)
    parts = {"speech": heard_s, "pictures": chunks_s, "screen": chunks_s}
    for kind, starts_s in parts.items():
        missing_s = next((at_s for at_s in starts_s if step_name(video, kind, at_s) not in finished), None)
        if missing_s is not None:
            yield kind.replace("screen", "screen text") + f" from {clock(missing_s)} on" * (missing_s > 0)


def forecasts(
    videos: Sequence[Video], catalog: Catalog, folder: DataFolder, slots: int
) -> Iterator[Forecast]:
    """One for each video. They take turns, so each waits for as much of the others as it needs itself."""
    line = catalog.in_line() if any(video.status in ("queued", "processing") for video in videos) else []
    paces = Pace(folder).read() if line else {}
    left_s = np.array([_seconds_left(one, paces) for one in line])
    rows = {one.id: row for row, one in enumerate(line)}
    places = list(accumulate(one.status == "queued" for one in line))
    for video in videos:
        if (row := rows.get(video.upload_id)) is None or video.waiting:
            yield Forecast()
            continue
        turns = max(1, ceil(left_s[row] / TURN_S)) - (np.arange(len(line)) > row)
        shared_s = np.minimum(left_s, turns * TURN_S).sum() / slots
        yield Forecast(
            places[row] if line[row].status == "queued" else None, ceil(max(shared_s, left_s[row]))
        )


def _seconds_left(video: InLine, paces: dict[str, float]) -> float:
    pictured = video.cameras * video.has_video
    shares = {
        "speech": video.has_audio,
        "pictures": pictured,
        "screen text": pictured,
        "summary": video.cameras,
    }
    work = [
        (rate * video.duration_s + SUMMARY_WORK * (stage == "summary")) * shares[stage]
        for stage, rate in WORK.items()
    ]
    done = video.progress * sum(work)
    ahead = (min(one, max(0.0, end - done)) for one, end in zip(work, accumulate(work), strict=True))
    return sum(paces[stage] * part for stage, part in zip(WORK, ahead, strict=True))
