"""Compares what a file holds with what its header promises."""

import re
from dataclasses import dataclass

import av
from av.container import InputContainer
from av.stream import Stream

from motion.decoding.scan import Scan

_STATES_ITS_DURATION = ("mov", "matroska", "avi", "flv", "flac")
_SHORTEST_LOSS_S = 0.5  # headers round, and some count a last frame that is never shown
_DURATION_TAG = re.compile(r"(\d+):(\d\d):(\d\d(?:\.\d+)?)")


@dataclass(frozen=True)
class Missing:
    start_s: float
    end_s: float
    at_least: bool  # a fragmented MP4 may tell only of the fragments that are left


def missing_end(container: InputContainer, main: Stream, scan: Scan) -> Missing | None:
    """The range that was cut off, on the container's clock. Call it after the scan, which reads fragments."""
    name = container.format.name.split(",")[0]
    if name not in _STATES_ITS_DURATION:  # elsewhere the figure is only an estimate
        return None
    stated_s = _stated_end_s(container, main, name)
    # A timecode or a title is one early packet that lasts to the end, so it proves nothing.
    played = [main, *container.streams.audio]
    ends_s = [
        scan.ends_s.get(s.index, min(scan.times_s)) for s in played if _is_cut(container, s, scan, name)
    ]
    if not ends_s and stated_s - max(scan.ends_s.values()) <= _SHORTEST_LOSS_S:
        return None
    start_s = min([scan.end_s, *ends_s])
    is_fragmented = name == "mov" and not main.frames
    return Missing(start_s, stated_s, is_fragmented) if start_s < stated_s else None


def _stated_end_s(container: InputContainer, stream: Stream, name: str) -> float:
    if name == "avi" and stream.type == "video":  # FFmpeg shortens a truncated AVI's duration to fit
        return float(stream.frames * (stream.time_base or 0))
    start = (container.start_time or 0) if name == "mov" and stream.frames else 0  # elsewhere it is included
    return (start + (container.duration or 0)) / av.time_base


def _is_cut(container: InputContainer, stream: Stream, scan: Scan, name: str) -> bool:
    """Whether a stream stops short of its own index or length."""
    if name == "mov" and len(entries := stream.index_entries):
        last = entries[len(entries) - 1]
        return container.size is not None and last.pos + last.size > container.size
    if name == "matroska" and (tag := _DURATION_TAG.fullmatch(stream.metadata.get("DURATION", ""))):
        own_s = 3600 * int(tag[1]) + 60 * int(tag[2]) + float(tag[3])
        # Tools copy the tag when they trim, so it counts only where the file's own length bears it out.
        is_current = own_s <= _stated_end_s(container, stream, name) + 0.001
        return is_current and own_s - scan.ends_s.get(stream.index, 0.0) > _SHORTEST_LOSS_S
    return False
