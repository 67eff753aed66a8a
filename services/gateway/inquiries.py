"""What questions and tool calls share: a place in the queue, and a scope that is ready to be asked about."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from dataclasses import replace
from typing import TypeVar

from fastapi import HTTPException

from agents.footage import Footage
from agents.inquiry import Inquiry
from agents.meter import Meter
from agents.question import Evidence, Question
from memory.errors import ConflictError, UnknownVideoError
from memory.library import Library
from memory.records import Video
from services.gateway.dependencies import RuntimeDep, span_of
from services.gateway.schemas import Scoped
from services.ingest.progress import subtitles_step, unindexed
from services.monitoring import metrics
from services.wiring.runtime import Runtime

Result = TypeVar("Result")


async def admit(runtime: RuntimeDep) -> AsyncIterator[None]:
    """Holds one of the places for questions until the reply has been sent."""
    if runtime.traffic.questions >= runtime.settings.max_questions:
        detail = "Too many questions are in progress (GOPZOOM_MAX_QUESTIONS). Try again shortly."
        raise HTTPException(503, detail, {"Retry-After": "5"})
    with runtime.traffic.question(), metrics.questions_running.track_inprogress():
        yield


def open_inquiry(
    runtime: Runtime,
    scoped: Scoped,
    question: Question,
    start_s: float | None = None,
    end_s: float | None = None,
) -> Inquiry:
    meter, library = Meter(), runtime.library
    library.catalog.require(scoped.filter())
    videos = library.catalog.cameras(scoped.filter())
    ready = [video for video in videos if video.answerable]
    if scoped.video_id and videos and not ready:
        video = videos[0]
        if video.status == "failed":
            raise ConflictError(f"The video's ingest failed, so retry it first. {video.error}")
        if video.waiting:
            raise ConflictError(f"The video's ingest is waiting. {video.waiting}")
        raise ConflictError(
            f"The video is still {video.status} ({video.progress:.0%}). Ask again once it is answerable."
        )
    for video in ready:
        library.require_current(video.embedders)
    if scoped.video_id and not ready:
        raise HTTPException(422, "The filters leave out the video that video_id names. Remove them.")
    for video in ready if scoped.video_id else ():
        library.timeline(video)  # loaded here, or the event loop would wait for it
    scope = [
        Footage(library, video, span_of(video, start_s, end_s), _pending(library, video)) for video in ready
    ]
    unready = {video.upload_id for video in videos if not video.answerable}
    return Inquiry(runtime.dependencies, question, scope, meter, unready=len(unready))


def _pending(library: Library, video: Video) -> tuple[str, ...]:
    if video.status == "ready":
        return ()
    finished = library.catalog.finished_steps(video.upload_id)
    parts = [] if video.searchable else list(unindexed(video, finished))
    if library.folder.subtitles(video.id).exists() and subtitles_step(library.folder, video) not in finished:
        parts.insert(0, "the new subtitles")
    if parts or any(summary.level == "video" for summary in library.contents.summaries(video.id)):
        return tuple(parts)
    return ("the summary",)


async def outlasting_deletions(
    inquiry: Inquiry,
    scoped: Scoped,
    work: Callable[[Inquiry], Awaitable[Result]],
    cited: Callable[[Result], Iterable[Evidence]],
) -> tuple[Inquiry, Result]:
    """Work that fails on a video deleted meanwhile, or cites one, is done again on those that are left."""

    async def deleted(video_ids: list[str]) -> set[str]:
        gone = await asyncio.to_thread(inquiry.dependencies.library.catalog.missing, video_ids)
        if gone and scoped.video_id:
            raise UnknownVideoError(scoped.video_id)
        return set(gone)

    while True:
        attempt = replace(inquiry, unpaged=[])  # work narrows and rewrites its inquiry
        try:
            result = await work(attempt)
        except Exception:
            if not (gone := await deleted([footage.video.id for footage in inquiry.scope])):
                raise
        else:
            if not (gone := await deleted([evidence.video.id for evidence in cited(result)])):
                return attempt, result
        left = [footage for footage in inquiry.scope if footage.video.id not in gone]
        inquiry = replace(inquiry, scope=left, whole_scope=left)
        inquiry.note("plan", "A video was deleted, so the search starts again without it")


def build_pages_later(runtime: Runtime, inquiry: Inquiry) -> None:
    if runtime.settings.background_pages:
        for footage, segment in inquiry.unpaged:
            runtime.dependencies.pager.build_later(footage, segment)
