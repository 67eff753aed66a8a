"""Routes that give files to take away: notes, the shot list, and hits or citations."""

import asyncio
from pathlib import PurePosixPath
from typing import Annotated, Any, Self, get_args
from urllib.parse import quote

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field, HttpUrl, model_validator

from memory.errors import ConflictError
from memory.library import Library
from memory.records import Video
from motion.chunks import require_picture
from motion.timebase import read_timebase
from services.exports.files import Listing, list_file, notes_file
from services.exports.formats import MEDIA_TYPES, ExportError, ListFormat, NotesFormat
from services.exports.moments import Moment, Places, file_name, shots_of
from services.exports.text import stem
from services.gateway.dependencies import RuntimeDep, VideoDep, span_of
from services.gateway.schemas import Name, Seconds, Text
from services.wiring.runtime import Runtime

router = APIRouter(tags=["exports"])

MOST_MOMENTS = 2000
UNMEASURED_S = 0.5
FORMAT = Query(description="The suffix of the file to make.")
_ROW = {"number": 1, "video_name": "street.mp4", "start_s": 62.0, "end_s": 66.0, "text": "Good morning!"}


class Found(BaseModel):
    """A hit, a citation or a tool's evidence. Its other fields are ignored."""

    video_id: Name
    start_s: Seconds
    end_s: Seconds
    text: str = ""
    score: float | None = Field(None, allow_inf_nan=False)
    source: str | None = None


FoundList = Annotated[list[Found] | None, Field(max_length=MOST_MOMENTS)]


class ExportRequest(BaseModel):
    """A reply of `/search`, `/ask` or a tool, as it came or with a shorter list."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"hits": []}]})

    hits: FoundList = None
    citations: FoundList = None
    evidence: FoundList = None
    answer: str = ""

    def lists(self) -> dict[str, list[Found]]:
        return {name: value for name, value in self if isinstance(value, list)}

    @model_validator(mode="after")
    def _one_list(self) -> Self:
        if len(self.lists()) != 1:
            raise ValueError("give one of hits, citations and evidence, as a search or a question returns it")
        return self


def _places(
    request: Request,
    page_url: Annotated[
        HttpUrl | None, Query(description="The web page that times link to. Default: this server's.")
    ] = None,
    media_folder: Annotated[
        Text | None, Query(description="The folder of your video files, for clips and times to point at.")
    ] = None,
) -> Places:
    return Places(str(page_url or request.base_url).partition("#")[0], media_folder)


PlacesDep = Annotated[Places, Depends(_places)]


def _offering(formats: Any, example: dict[str, Any]) -> dict[str, Any]:
    content: dict[str, Any] = {MEDIA_TYPES[format]: {} for format in get_args(formats)}
    content["application/json"] = {"schema": {"type": "object"}, "example": example}
    return {"response_class": Response, "responses": {200: {"content": content}}}


@router.get("/videos/{video_id}/notes", **_offering(NotesFormat, {"markdown": "# A street in the morning"}))
def get_notes(
    video: VideoDep, runtime: RuntimeDep, places: PlacesDep, format: Annotated[NotesFormat, FORMAT] = "md"
) -> Response:
    """The summary, chapters, key frames and speech as Markdown, with linked times and its pictures inside."""
    title = _title(video, "notes")
    return _download(notes_file(runtime.library, video, title, places, format), title, format)


@router.get("/videos/{video_id}/shots", **_offering(ListFormat, {"shots": [_ROW]}))
async def get_shots(
    video: VideoDep, runtime: RuntimeDep, places: PlacesDep, format: Annotated[ListFormat, FORMAT] = "json"
) -> Response:
    """Every shot, with its frames, camera moves and words: as a table, as Markdown or as a timeline."""
    require_picture(video.info)
    shots = await asyncio.to_thread(shots_of, runtime.library, video)
    if video.status != "ready" and sum(s.length_s for s in shots) < video.info.duration_s - UNMEASURED_S:
        raise ConflictError(
            f"The video is {video.status}, and not all its shots are known. Wait for its ingest, or retry it."
        )
    return await _list(runtime, Listing(_title(video, "shots"), "shots", shots), places, format)


@router.post("/export", **_offering(ListFormat, {"hits": [_ROW]}))
async def export(
    body: ExportRequest,
    runtime: RuntimeDep,
    places: PlacesDep,
    format: Annotated[ListFormat, FORMAT] = "csv",
    title: Annotated[Name | None, Query(description="Names the timeline, the document and the file.")] = None,
) -> Response:
    """Hits or citations, in the order given: as a table, as Markdown or as a timeline."""
    ((kind, found),) = body.lists().items()
    moments = await asyncio.to_thread(_moments, runtime.library, found)
    return await _list(
        runtime, Listing(title or kind.capitalize(), kind, moments, body.answer), places, format
    )


def _moments(library: Library, found: list[Found]) -> list[Moment]:
    videos = {video_id: library.catalog.get(video_id) for video_id in {one.video_id for one in found}}
    columns = [name for name in ("score", "source") if any(getattr(one, name) is not None for one in found)]
    moments = []
    for one in found:
        video = videos[one.video_id]
        # A citation of an instant becomes its frame.
        span = span_of(video, one.start_s, one.end_s + 1e-6 if one.end_s == one.start_s else one.end_s)
        details = {name: getattr(one, name) for name in columns}
        moments.append(Moment(span.start_s, span.end_s, video, one.text, details))
    return moments


async def _list(runtime: Runtime, listing: Listing, places: Places, format: ListFormat) -> Response:
    videos = {moment.video.id: moment.video for moment in listing.moments}
    frames = runtime.dependencies.frames
    timebases = {video.id: await frames.run(read_timebase, video) for video in videos.values()}
    try:
        data = await asyncio.to_thread(list_file, runtime.library, listing, timebases, places, format)
    except ExportError as error:
        raise HTTPException(422, str(error)) from None
    return _download(data, listing.title, format)


def _title(video: Video, kind: str) -> str:
    return f"{PurePosixPath(file_name(video)).stem} {kind}"


def _download(data: bytes, title: str, format: str) -> Response:
    disposition = f"attachment; filename*=utf-8''{quote(stem(title))}.{format}"
    headers = {} if format == "json" else {"Content-Disposition": disposition}
    return Response(data, 200, headers, MEDIA_TYPES[format])
