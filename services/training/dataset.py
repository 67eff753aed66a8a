"""The videos that a run learns from, and those that it keeps out to be scored on."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from numpy.random import Generator

from memory.files.frames import STILL_PX, Frame
from motion.chunks import require_picture
from motion.errors import MediaError
from motion.frames import read_frames
from motion.probe import probe
from motion.records import MediaInfo

Item = TypeVar("Item")
Progress = Callable[[str, float], None]
HELD_OUT_EVERY = 4
MOST_HELD_OUT = 16


class TrainingError(Exception):
    """A problem that the user can fix; the message says how."""


@dataclass(frozen=True)
class Source:
    name: str
    path: Path
    info: MediaInfo

    @classmethod
    def open(cls, path: Path, root: Path) -> "Source":
        require_picture(info := probe(path))
        return cls(path.relative_to(root).as_posix(), path, info)

    def frames(self, times_s: Sequence[float]) -> list[Frame]:
        try:
            jpegs = read_frames(self.path, self.info, times_s, max_side=STILL_PX)
        except MediaError as error:
            raise TrainingError(f"{self.name}: {error}") from None
        return [Frame(time_s, jpeg) for time_s, jpeg in zip(times_s, jpegs, strict=True)]


@dataclass(frozen=True)
class Split:
    training: list[Source]
    held_out: list[Source]

    @classmethod
    def of(cls, sources: Sequence[Source], fewest: int) -> "Split":
        """Whole videos are held out, so that no scored frame has been trained on."""
        if len(sources) < 2 * fewest:
            raise TrainingError(
                f"Training needs at least {2 * fewest} different videos, as some are kept out for scoring, "
                f"and there are {len(sources)}. Add more."
            )
        places = [*range(1, len(sources), HELD_OUT_EVERY)[:MOST_HELD_OUT]]
        if len(places) < fewest:
            places.append(len(sources) - 1)
        return cls(
            [one for at, one in enumerate(sources) if at not in places], [sources[at] for at in places]
        )


@dataclass(frozen=True)
class Dataset(Generic[Item]):
    draw: Callable[[Generator], Item]
    """Something to learn from, at random."""
    held_out: Sequence[Item]


def shuffled(files: Iterable[Path], seed: int) -> list[list[Path]]:
    """In an order that their contents decide. A file's copies come together, since they are one video."""
    by_content: dict[bytes, list[Path]] = {}
    for file in sorted(files):
        with file.open("rb") as opened:
            sample = repr((seed, file.stat().st_size)).encode() + opened.read(1 << 20)
        by_content.setdefault(hashlib.sha256(sample).digest(), []).append(file)
    return [by_content[digest] for digest in sorted(by_content)]


def readable(files: Iterable[Path], root: Path, limit: int, warn: Callable[[str], None]) -> list[Source]:
    sources: list[Source] = []
    for file in files:
        try:
            sources.append(Source.open(file, root))
        except MediaError as error:
            warn(f"Skipping {file}: {error}")
        if len(sources) == limit:
            break
    return sources


def pick(rng: Generator, items: Sequence[Item], count: int = 1) -> list[Item]:
    """Up to `count` different items."""
    return [items[index] for index in rng.permutation(len(items))[:count]]
