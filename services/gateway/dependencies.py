"""What routes take from a request: the runtime, a video, a range of it, and its caller's hanging up."""

import asyncio
from collections.abc import Awaitable
from typing import Annotated, TypeVar

from fastapi import Depends, HTTPException, Request
from starlette.requests import ClientDisconnect

from memory.records import Span, Video
from services.wiring.runtime import Runtime

Result = TypeVar("Result")


async def _runtime(request: Request) -> Runtime:
    runtime: Runtime = request.state.runtime
    return runtime


RuntimeDep = Annotated[Runtime, Depends(_runtime)]


def _video(video_id: str, runtime: RuntimeDep) -> Video:
    return runtime.library.catalog.get(video_id)


VideoDep = Annotated[Video, Depends(_video)]


def _upload(video: VideoDep) -> Video:
    video.require_upload()
    return video


UploadDep = Annotated[Video, Depends(_upload)]
"""For a change, which is made to a file with all its cameras."""


def span_of(video: Video, start_s: float | None, end_s: float | None) -> Span:
    """The part of a requested range that the video has."""
    duration_s, start_s = video.info.duration_s, start_s or 0.0
    if start_s >= duration_s:
        raise HTTPException(
            422, f"start_s is {start_s:g}, but the video ends at {duration_s:g} s. Choose less."
        )
    if end_s is not None and end_s <= start_s:
        raise HTTPException(
            422, f"end_s is {end_s:g}. It must be greater than start_s, which is {start_s:g}."
        )
    return Span(start_s, duration_s if end_s is None else min(end_s, duration_s))


async def unless_hung_up(request: Request, work: Awaitable[Result]) -> Result:
    """Do the work, and cancel it if the caller leaves."""

    async def hang_up() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    working, leaving = asyncio.ensure_future(work), asyncio.create_task(hang_up())
    try:
        await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise ClientDisconnect
        return working.result()
    finally:
        working.cancel()
        leaving.cancel()


def require_space(runtime: Runtime, needed_bytes: int) -> None:
    folder, reserve_gb = runtime.library.folder, runtime.settings.reserve_gb
    if not folder.make_room(reserve_gb * 1e9 + needed_bytes):
        free_gb = folder.free_bytes() / 1e9
        raise HTTPException(
            507,
            f"The data folder has {free_gb:.1f} GB free and keeps {reserve_gb:g} GB in reserve "
            "(GOPZOOM_RESERVE_GB). Free some space, or delete a video.",
        )
