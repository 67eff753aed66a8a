"""Routes that add, list, change and delete videos."""

import asyncio
import json
from dataclasses import asdict
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response

from memory.catalog.videos import Catalog, queued
from memory.errors import ConflictError
from memory.library import Library
from memory.records import Filter, Video
from motion.errors import MediaError
from motion.probe import probe_cameras
from motion.subtitles.cues import Cue, parse_subtitles
from motion.subtitles.telemetry import is_telemetry
from services.gateway.dependencies import RuntimeDep, UploadDep, VideoDep, require_space
from services.gateway.schemas import Name, VideoChange, VideoList, VideoReply
from services.gateway.upload import FIELDS_BYTES, Upload, receive_upload
from services.ingest.patience import Patience
from services.ingest.progress import forecasts
from services.ingest.steps import spoken
from services.wiring.runtime import Runtime

router = APIRouter(tags=["videos"])

READINGS = "The subtitles are a camera's readings, and not speech."
POLL_S = 0.1
COLLECTION_PARTS = ("collection", "collections")
_FILE = {"type": "string", "format": "binary"}
UPLOAD_FORM: dict[str, Any] = {
    "type": "object",
    "required": ["file"],
    "properties": {
        "file": _FILE | {"description": "A video or audio file."},
        "subtitles": _FILE | {"description": "SRT, WebVTT, ASS or SBV. Replaces the transcript."},
        "subtitles_encoding": {
            "type": "string",
            "description": "For subtitles not in Unicode, as in `cp1252`.",
        },
        "collection": {"type": "string", "description": "It joins this one, and stays in any others."},
        "recorded_at": {"type": "string", "format": "date-time"},
    },
}


@router.post(
    "/videos",
    status_code=202,
    max_body_size=1 << 60,  # `_check_size` has the limit
    responses={200: {"model": VideoReply, "description": "Ingest has ended; see `status`."}},
    openapi_extra={
        "requestBody": {"required": True, "content": {"multipart/form-data": {"schema": UPLOAD_FORM}}}
    },
)
async def add_video(
    request: Request, response: Response, runtime: RuntimeDep, wait: bool = False
) -> VideoReply:
    """Upload a video and queue its ingest. The same bytes give the same video. `wait` awaits the end."""
    library = runtime.library
    counts = await asyncio.to_thread(library.catalog.count_by_status)
    if counts.get("queued", 0) >= runtime.settings.max_queued_videos:
        detail = "The ingest queue is full (GOPZOOM_MAX_QUEUED_VIDEOS). Try again later."
        raise HTTPException(503, detail, {"Retry-After": "60"})
    with library.folder.temporary() as path:
        upload = await receive_upload(request, path, partial(_check_size, runtime))
        change, subtitles = await asyncio.to_thread(_read_fields, upload)
        video = await asyncio.to_thread(library.catalog.with_hash, upload.sha256)
        if video is None:
            cameras = await asyncio.wrap_future(runtime.decoders.submit(probe_cameras, path))
            _require_overlap(subtitles, cameras[0].duration_s)
            video = await asyncio.to_thread(library.add, path, upload.sha256, upload.name, cameras)
        _require_overlap(subtitles, video.info.duration_s)
    await asyncio.to_thread(_change, library.catalog, video, change)
    if subtitles and _are_readings(subtitles):  # a drone saves them beside the video, so they come unasked
        await asyncio.to_thread(library.catalog.warn, video.id, [f"{READINGS} They were left out."])
        subtitles = None
    video, patience = await asyncio.to_thread(_requeue, runtime, video, subtitles), Patience()
    while wait and video.status in ("queued", "processing") and patience.lasts(video.waiting):
        if request.app.state.is_closing() or await request.is_disconnected():
            break
        await asyncio.sleep(POLL_S)
        video = await asyncio.to_thread(library.catalog.get, video.id)
    response.status_code = 202 if video.status in ("queued", "processing") else 200
    return await asyncio.to_thread(_reply, runtime, video)


@router.get("/videos")
def list_videos(
    runtime: RuntimeDep,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 100,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
    collection: Name | None = None,
    sha256: Name | None = None,
) -> VideoList:
    """List videos, newest first. `sha256` finds the video with those bytes, which saves an upload."""
    videos = runtime.library.catalog.matching(
        Filter(collection=collection, sha256=sha256), limit=limit, offset=offset
    )
    return VideoList(videos=_replies(runtime, videos))


@router.get("/videos/{video_id}")
def get_video(video: VideoDep, runtime: RuntimeDep) -> VideoReply:
    """A video, with the stage and progress of its ingest."""
    return _reply(runtime, video)


@router.patch("/videos/{video_id}")
def change_video(video: UploadDep, change: VideoChange, runtime: RuntimeDep) -> VideoReply:
    """Correct a video's name, collections or recording time. Null clears the last two."""
    _change(runtime.library.catalog, video, change)
    return _reply(runtime, runtime.library.catalog.get(video.id))


@router.put(
    "/videos/{video_id}/subtitles",
    max_body_size=FIELDS_BYTES,
    openapi_extra={
        "requestBody": {"required": True, "content": {"application/octet-stream": {"schema": _FILE}}}
    },
)
async def put_subtitles(
    video: UploadDep, request: Request, runtime: RuntimeDep, encoding: Name | None = None
) -> VideoReply:
    """Replace the transcript with the SRT, WebVTT, ASS or SBV file that is the request's body."""
    cues = await asyncio.to_thread(parse_subtitles, await request.body(), encoding)
    if _are_readings(cues):
        raise MediaError(f"{READINGS} The transcript was kept.")
    return await asyncio.to_thread(lambda: _reply(runtime, _requeue(runtime, video, cues)))


@router.delete("/videos/{video_id}", status_code=204)
async def delete_video(video: UploadDep, runtime: RuntimeDep) -> None:
    """Stop all work on a video, and remove the library's copy with all that was derived from it."""
    for camera in video.camera_ids:
        runtime.dependencies.pager.abandon(camera)
    await asyncio.to_thread(runtime.library.delete, video.id)
    if runtime.jobs:
        runtime.jobs.wake()


@router.post("/videos/{video_id}/retry")
def retry_video(video: UploadDep, runtime: RuntimeDep) -> VideoReply:
    """Go on with a failed or waiting ingest now. For a ready video, rebuild stale summaries."""
    if video.status in ("queued", "processing") and not video.waiting:
        raise ConflictError(f"The video is {video.status}, so there is nothing to retry. Wait for it.")
    return _reply(runtime, _requeue(runtime, video, None, always=True))


@router.post("/reindex")
def reindex(runtime: RuntimeDep) -> dict[str, int]:
    """Rebuild the vector index from the catalog, embedding anew what other embedders made."""
    return {"videos": runtime.library.reindex_all()}


def _reply(runtime: Runtime, video: Video) -> VideoReply:
    return _replies(runtime, [video])[0]


def _replies(runtime: Runtime, videos: list[Video]) -> list[VideoReply]:
    library, slots = runtime.library, runtime.settings.concurrent_ingests
    return list(map(VideoReply.of, videos, forecasts(videos, library.catalog, library.folder, slots)))


def _check_size(runtime: Runtime, total_bytes: int, coming_bytes: int) -> None:
    if total_bytes > (limit_gb := runtime.settings.max_upload_gb) * 1e9:
        raise HTTPException(
            413, f"The upload is larger than {limit_gb:g} GB. Split it, or raise GOPZOOM_MAX_UPLOAD_GB."
        )
    require_space(runtime, coming_bytes)


def _read_fields(upload: Upload) -> tuple[VideoChange, list[Cue] | None]:
    """The changes to the video's record, and its subtitles. An upload only ever adds collections."""
    subtitles = dict(upload.fields).get("subtitles")
    texts = [
        (name, part.decode(errors="replace")) for name, part in upload.fields if part and name != "subtitles"
    ]
    fields: dict[str, Any] = {name: text for name, text in texts if name not in COLLECTION_PARTS}
    encoding = fields.pop("subtitles_encoding", None)
    fields["add_collections"] = [text for name, text in texts if name in COLLECTION_PARTS]
    return VideoChange.model_validate(fields), parse_subtitles(
        bytes(subtitles), encoding
    ) if subtitles else None


def _are_readings(cues: list[Cue]) -> bool:
    return is_telemetry([cue.text for cue in cues])


def _require_overlap(cues: list[Cue] | None, duration_s: float) -> None:
    if cues and all(cue.start_s >= duration_s for cue in cues):
        raise MediaError(
            f"The subtitles begin after the video ends at {duration_s:g} s. Use those made for this file."
        )


def _keep_subtitles(library: Library, video: Video, cues: list[Cue]) -> bool:
    """Store subtitles, and say whether ingest has yet to read them."""
    _require_overlap(cues, video.info.duration_s)
    rows = [{name: value for name, value in asdict(cue).items() if value is not None} for cue in cues]
    path, data = library.folder.subtitles(video.id), json.dumps(rows).encode()
    if not path.exists() or path.read_bytes() != data:
        library.folder.write(path, data)
        return True
    # An earlier request may have stored them and then failed.
    stored, given = (
        [(cue.start_s, cue.end_s, cue.words) for cue in said]  # speakers may have been renamed
        for said in (library.contents.texts(video.id, "speech"), spoken(video, cues))
    )
    return video.status == "ready" and stored != given


def _change(catalog: Catalog, video: Video, change: VideoChange) -> None:
    if columns := change.model_dump(exclude_unset=True, include={"name", "recorded_at"}):
        catalog.update(video.id, **columns)
    if change.model_fields_set & {"collection", "collections"}:
        names = [change.collection] if change.collection else change.collections or []
        catalog.join(video.id, names, leaving_others=True)
    if change.add_collections:
        catalog.join(video.id, change.add_collections)


def _requeue(runtime: Runtime, video: Video, subtitles: list[Cue] | None, *, always: bool = False) -> Video:
    """New subtitles, or a failed ingest, queue the video again."""
    library = runtime.library
    if (subtitles and _keep_subtitles(library, video, subtitles)) or video.status == "failed" or always:
        library.catalog.update(video.id, **queued())
    if runtime.jobs:
        runtime.jobs.wake()
    return library.catalog.get(video.id)
