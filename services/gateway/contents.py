"""Routes that give what was found in a video: motion, memory and transcript."""

from dataclasses import asdict
from typing import Any, Literal

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from memory.records import block_id
from motion.chunks import require_picture
from motion.subtitles.cues import Cue, to_srt, to_vtt
from services.gateway.dependencies import RuntimeDep, VideoDep, span_of
from services.gateway.schemas import Seconds, Timed

router = APIRouter(prefix="/videos/{video_id}", tags=["contents"])


class Chapter(Timed):
    title: str
    text: str


class PageReply(Timed):
    caption: str
    motion: str
    speech: str
    screen: str
    block_ids: list[str]
    made_by: str


class TreeNode(Timed):
    level: Literal["video", "coarse", "fine"]
    children: list["TreeNode"]


class MemoryReply(BaseModel):
    title: str | None
    summary: str | None
    chapters: list[Chapter]
    tree: TreeNode
    pages: list[PageReply]


class TimedText(Timed):
    text: str
    speaker: str | None


class TranscriptReply(BaseModel):
    segments: list[TimedText]


@router.get("/motion", response_model=dict[str, list[dict[str, Any]]])
def get_motion(
    video: VideoDep, runtime: RuntimeDep, start_s: Seconds | None = None, end_s: Seconds | None = None
) -> Response:
    """The measured motion of the camera and of things, for each GOP block that overlaps the range."""
    require_picture(video.info)
    blocks = runtime.library.timeline(video).blocks_in(span_of(video, start_s, end_s))
    return JSONResponse({"blocks": [block.reply() for block in blocks]})


@router.get("/memory")
def get_memory(video: VideoDep, runtime: RuntimeDep) -> MemoryReply:
    """The summary, the chapters, the GOP tree and the pages that questions have built so far."""
    contents, timeline = runtime.library.contents, runtime.library.timeline(video)
    summaries = contents.summaries(video.id)
    whole = next((summary for summary in summaries if summary.level == "video"), None)
    pages = [
        PageReply(
            **asdict(page),
            speech=" ".join(text.text for text in contents.texts(video.id, "speech", page)),
            screen="\n".join(text.text for text in contents.texts(video.id, "screen", page)),
            block_ids=[block_id(video.id, block.start_s) for block in timeline.blocks_in(page)],
        )
        for page in contents.pages(video.id)
    ]
    return MemoryReply(
        title=whole.title if whole else None,
        summary=whole.text if whole else None,
        chapters=[Chapter(**asdict(summary)) for summary in summaries if summary.level == "chapter"],
        tree=TreeNode(**asdict(timeline.tree)),
        pages=pages,
    )


@router.get("/transcript", response_model=TranscriptReply)
def get_transcript(
    video: VideoDep,
    runtime: RuntimeDep,
    start_s: Seconds | None = None,
    end_s: Seconds | None = None,
    format: Literal["json", "srt", "vtt"] = "json",
    source: Literal["speech", "screen"] = "speech",
) -> Response:
    """What is said, or with `source=screen` what is written on screen, as JSON, SRT or WebVTT."""
    texts = runtime.library.contents.texts(video.holder_of(source), source, span_of(video, start_s, end_s))
    cues = [Cue(text.start_s, text.end_s, text.text, text.speaker) for text in texts]
    if format == "srt":
        return Response(to_srt(cues), media_type="application/x-subrip; charset=utf-8")
    if format == "vtt":
        return Response(to_vtt(cues), media_type="text/vtt")
    return JSONResponse({"segments": [TimedText(**vars(cue)).model_dump() for cue in cues]})
