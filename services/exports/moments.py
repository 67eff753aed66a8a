"""What is exported: ranges of videos, and the addresses at which they are found again."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath, PureWindowsPath
from urllib.parse import quote

from memory.library import Library
from memory.records import Span, TextKind, Video
from motion.events import camera_moves
from services.exports.text import printable


@dataclass(frozen=True)
class Moment(Span):
    """A hit, a citation or a shot."""

    video: Video
    text: str
    details: Mapping[str, str | float | None] = field(default_factory=dict)
    """Further columns, by name."""


@dataclass(frozen=True)
class Places:
    page_url: str
    media_folder: str | None
    """Where the reader keeps the video files. This machine never opens it."""

    def media(self, video: Video) -> str:
        """The URL of a video's file. Without a folder it is the name alone, which editors relink by."""
        folder, name = self.media_folder or ".", file_name(video)
        if PureWindowsPath(folder).is_absolute():
            return f"{PureWindowsPath(folder).as_uri().rstrip('/')}/{quote(name)}"
        path = PurePosixPath(folder.replace("\\", "/"), name)
        return path.as_uri() if path.is_absolute() else quote(str(path))

    def link(self, video: Video, time_s: float) -> str:
        """Plays a video from a time: the file if its folder is known, or else the web page."""
        seconds = f"{time_s:.3f}".rstrip("0").rstrip(".")
        if self.media_folder:
            return f"{self.media(video)}#t={seconds}"
        return f"{quote(self.page_url.rstrip('/'), safe='/:%[]')}/#/videos/{video.id}?t={seconds}"


def file_name(video: Video) -> str:
    """The name that all of a file's cameras share. Its spaces stay as they are, or it would not relink."""
    name = video.name.removesuffix(f" (camera {video.camera})")
    return re.sub(r"[/\\\n\t]", "_", printable(name))


def shots_of(library: Library, video: Video) -> list[Moment]:
    """A shot's text is what is said in it. Its caption is what questions have seen there so far."""
    timeline = library.timeline(video)
    pages = library.contents.pages(video.id)

    def texts(kind: TextKind, shot: Span) -> list[str]:
        holder = video.upload_id if kind == "speech" else video.id
        return [passage.text for passage in library.contents.texts(holder, kind, shot)]

    def describe(shot: Span) -> Moment:
        blocks = timeline.blocks_in(shot)
        moves = dict.fromkeys(move.label for move in camera_moves(blocks))
        lines = dict.fromkeys(line for text in texts("screen", shot) for line in text.splitlines())
        details = {
            "camera": ", ".join(moves) or ("static" if any(block.camera for block in blocks) else ""),
            "screen": "\n".join(lines),
            "caption": " ".join(page.caption for page in pages if shot.holds(page.middle_s)),
        }
        return Moment(shot.start_s, shot.end_s, video, " ".join(texts("speech", shot)), details)

    return [describe(shot) for shot in timeline.shots]
