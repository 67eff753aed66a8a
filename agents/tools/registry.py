"""Runs a tool by its name, on the part of the scope that its arguments name."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import time
from typing import Any

from agents.footage import Footage
from agents.inquiry import Inquiry
from agents.notes import time_of_day
from agents.tools.arguments import FindAll, Motion, Range
from agents.tools.find_all import find_all
from agents.tools.look import look
from agents.tools.motion import motion
from agents.tools.overview import overview
from agents.tools.read import read
from agents.tools.result import Result, ToolError
from agents.tools.search import search
from memory.records import Span

TOOLS: dict[str, Callable[[Inquiry, Any], Awaitable[Result]]] = {
    tool.__name__: tool for tool in (overview, search, look, read, motion, find_all)
}
ONE_VIDEO = ("look", "read")
INSTANT_S = 0.5


async def run_tool(inquiry: Inquiry, name: str, arguments: Range) -> Result:
    named = [footage for footage in inquiry.scope if _is_named(footage, name, arguments)]
    if not named:
        raise ToolError("No ingested video is in that scope. `overview` lists the videos.")
    if (arguments.from_time or arguments.to_time) and not any(f.video.recorded_at for f in named):
        raise ToolError("The time of recording is not known, so give start_s and end_s.")
    if not (scope := [part for footage in named if (part := _part(footage, arguments))]):
        span, clock = named[0].span, time_of_day(named[0].video, named[0].span)
        raise ToolError(
            f"Nothing lies in that range. The scope is {span.start_s:g} to {span.end_s:g} s{clock}."
        )
    pictured = name in ("look", "motion") or (
        isinstance(arguments, FindAll) and arguments.source == "picture"
    )
    if pictured and not any(footage.video.info.has_video for footage in scope):
        raise ToolError("This recording has no picture. Use `read`, or `find_all` with the source `speech`.")
    if name in ONE_VIDEO and len(scope) > 1:
        raise ToolError(f"`{name}` takes one video, so give its video_id.")
    return await TOOLS[name](inquiry.narrowed(scope), arguments)


def _is_named(footage: Footage, tool: str, arguments: Range) -> bool:
    """A file's id stands for all its cameras, wherever the tool can take several videos."""
    takes_one = tool in ONE_VIDEO or (isinstance(arguments, Motion) and not arguments.moves)
    return arguments.video_id in (None, footage.video.id, None if takes_one else footage.video.upload_id)


def _part(footage: Footage, arguments: Range) -> Footage | None:
    if (arguments.from_time or arguments.to_time) and not footage.video.recorded_at:
        return None

    def position(seconds: float | None, of_day: time | None, otherwise: float) -> float:
        return footage.video.position_at(of_day) if of_day else otherwise if seconds is None else seconds

    start_s = position(arguments.start_s, arguments.from_time, footage.span.start_s)
    end_s = position(arguments.end_s, arguments.to_time, footage.span.end_s)
    span = Span(start_s, end_s).widened(INSTANT_S / 2 * (start_s == end_s)).within(footage.span)
    return replace(footage, span=span) if span.length_s > 0 else None
