"""Routes that give pictures and video. All take Range requests, and the media cookie."""

import asyncio
import os
import time
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Response
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from memory.errors import ConflictError
from memory.records import Span, Video
from motion.chunks import require_picture
from motion.clip import write_clip
from motion.overlay import draw_arrows
from services.gateway.dependencies import RuntimeDep, VideoDep, require_space, span_of
from services.gateway.schemas import Seconds

router = APIRouter(prefix="/videos/{video_id}", tags=["media"])

CACHE = {"Cache-Control": "private, max-age=3600"}


def _binary(media_type: str) -> dict[str, Any]:
    return {"response_class": FileResponse, "responses": {200: {"content": {media_type: {}}}}}


@router.get("/frame", **_binary("image/jpeg"))
async def get_frame(
    video: VideoDep,
    runtime: RuntimeDep,
    time_s: Seconds = 0.0,
    max_side: Annotated[int, Query(ge=16, le=8192)] = 8192,
    arrows: bool = False,
) -> Response:
    """The frame that a player shows at `time_s`. `arrows` draws the measured motion over it."""
    instant = _instant(video, time_s)
    (frame,) = await runtime.dependencies.frames.at(video, [time_s], max_side)
    jpeg = frame.jpeg
    if arrows and (blocks := await asyncio.to_thread(runtime.library.contents.blocks, video.id, instant)):
        jpeg = await asyncio.to_thread(draw_arrows, jpeg, blocks[0])
    path = runtime.library.folder.scratch_path()  # a file response answers Range requests
    await asyncio.to_thread(path.write_bytes, jpeg)
    return FileResponse(path, media_type="image/jpeg", headers=CACHE, background=BackgroundTask(path.unlink))


@router.get("/thumbnail", **_binary("image/jpeg"))
def get_thumbnail(video: VideoDep, runtime: RuntimeDep, time_s: Seconds = 0.0) -> Response:
    """The stored picture of the block at `time_s`, at most 512 px wide. It needs no decoding."""
    stills = runtime.library.contents.stills(video.id, _instant(video, time_s))
    if not stills:
        raise ConflictError(
            "There is no thumbnail for this time: ingest has not reached it, or it is damaged."
        )
    path = runtime.library.folder.still(video.id, stills[0][0].start_s)
    return FileResponse(path, headers=CACHE, stat_result=path.stat())


@router.get("/clip", **_binary("video/mp4"))
async def get_clip(
    video: VideoDep, runtime: RuntimeDep, start_s: Seconds | None = None, end_s: Seconds | None = None
) -> Response:
    """Any range as an H.264 and AAC MP4 that browsers play, at most 1080p."""
    span, folder = span_of(video, start_s, end_s), runtime.library.folder
    path = folder.clip(video.id, span.start_s, span.end_s)
    if not path.exists():
        require_space(runtime)
        with folder.temporary() as partial:
            await runtime.dependencies.frames.run(write_clip, video, span.start_s, span.end_s, partial)
            partial.replace(path)
    os.utime(path, ns=(time.time_ns(), path.stat().st_mtime_ns))  # used now, and unchanged for its ETag
    return FileResponse(path, media_type="video/mp4", headers=CACHE)


@router.get("/source", **_binary("application/octet-stream"))
def get_source(video: VideoDep, runtime: RuntimeDep) -> Response:
    """The file as it was uploaded."""
    path = runtime.library.folder.source(video.id)
    return FileResponse(
        path, 200, CACHE, "application/octet-stream", filename=video.name, stat_result=path.stat()
    )


def _instant(video: Video, time_s: float) -> Span:
    require_picture(video.info)
    if time_s >= (duration_s := video.info.duration_s):
        raise HTTPException(
            422, f"time_s is {time_s:g}, but the video ends at {duration_s:g} s. Choose less."
        )
    return Span(time_s, time_s + 1e-6)
