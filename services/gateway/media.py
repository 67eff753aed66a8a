"""Routes that give pictures and video. All take Range requests, and the media cookie."""

import asyncio
import re
from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.responses import FileResponse

from memory.errors import ConflictError
from memory.records import Span, Video
from motion.chunks import require_picture
from motion.overlay import draw_arrows
from services.gateway.dependencies import RuntimeDep, VideoDep, span_of, unless_hung_up
from services.gateway.errors import PLAIN_REFUSALS
from services.gateway.schemas import Seconds

router = APIRouter(prefix="/videos/{video_id}", tags=["media"])

# With `Vary`, a browser that has dropped the cookie no longer shows what it has cached.
CACHE = {"Cache-Control": "private, max-age=3600", "Vary": "Authorization, Cookie"}
ONE_RANGE = re.compile(r"bytes=(?!-$)(\d{0,18})-(\d{0,18})", re.IGNORECASE)


def _binary(media_type: str) -> dict[str, Any]:
    return {"response_class": FileResponse, "responses": {200: {"content": {media_type: {}}}}}


@router.get("/frame", **_binary("image/jpeg"))
async def get_frame(
    video: VideoDep,
    request: Request,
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
    return _from_memory(request, jpeg, "image/jpeg")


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


async def _held_span(
    video: VideoDep, runtime: RuntimeDep, start_s: Seconds | None = None, end_s: Seconds | None = None
) -> AsyncIterator[Span]:
    """The range of a clip, which is held until the reply has been sent."""
    with runtime.clips.holding(video, span := span_of(video, start_s, end_s)):
        yield span


@router.get("/clip", **_binary("video/mp4"))
async def get_clip(
    video: VideoDep, span: Annotated[Span, Depends(_held_span)], request: Request, runtime: RuntimeDep
) -> Response:
    """Any range as an H.264 and AAC MP4 that browsers play, at most 1080p."""
    path = await unless_hung_up(request, runtime.clips.get(video, span))
    return FileResponse(path, media_type="video/mp4", headers=CACHE, stat_result=path.stat())


@router.get("/source", **_binary("application/octet-stream"))
def get_source(video: VideoDep, runtime: RuntimeDep) -> Response:
    """The file as it was uploaded."""
    path = runtime.library.folder.source(video.id)
    return FileResponse(
        path, 200, CACHE, "application/octet-stream", filename=video.name, stat_result=path.stat()
    )


def _from_memory(request: Request, data: bytes, media_type: str) -> Response:
    """Starlette answers Range requests only from a file. As HTTP allows, several ranges get the whole."""
    headers, asked = CACHE | {"Accept-Ranges": "bytes"}, request.headers.get("range", "")
    if not asked or "," in asked or "if-range" in request.headers:
        return Response(data, 200, headers, media_type)
    if not (match := ONE_RANGE.fullmatch(asked)) or (all(match.groups()) and int(match[2]) < int(match[1])):
        raise HTTPException(400, PLAIN_REFUSALS[400])
    first = int(match[1]) if match[1] else max(len(data) - int(match[2]), 0)
    if not (part := data[first : int(match[2]) + 1 if all(match.groups()) else None]):
        raise HTTPException(416, PLAIN_REFUSALS[416], {"Content-Range": f"bytes */{len(data)}"})
    headers["Content-Range"] = f"bytes {first}-{first + len(part) - 1}/{len(data)}"
    return Response(part, 206, headers, media_type)


def _instant(video: Video, time_s: float) -> Span:
    require_picture(video.info)
    if time_s >= (duration_s := video.info.duration_s):
        raise HTTPException(
            422, f"time_s is {time_s:g}, but the video ends at {duration_s:g} s. Choose less."
        )
    return Span(time_s, time_s + 1e-6)
