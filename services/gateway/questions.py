"""Routes that search and that answer questions."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import asdict, replace

from fastapi import APIRouter, Depends, Request, Response
from sse_starlette import EventSourceResponse

from agents.inquiry import Inquiry
from agents.meter import Budget
from agents.question import Finding, Question, Step
from agents.strategies.asking import ask, default_budget
from agents.strategies.cameras import cameras_in
from memory.errors import UnknownVideoError
from motion.chunks import require_picture
from services.gateway.dependencies import RuntimeDep, unless_hung_up
from services.gateway.errors import explain
from services.gateway.inquiries import admit, build_pages_later, open_inquiry, outlasting_deletions
from services.gateway.schemas import (
    AskReply,
    AskRequest,
    Citation,
    SearchHit,
    SearchReply,
    SearchRequest,
    TraceStep,
    Usage,
)
from services.monitoring import metrics
from services.wiring.runtime import Runtime

log = logging.getLogger(__name__)
router = APIRouter(tags=["questions"])


@router.post("/search")
def search(body: SearchRequest, runtime: RuntimeDep) -> SearchReply:
    """Find moments by picture, speech, on-screen text and motion, with no generative model."""
    engine, catalog = runtime.dependencies.search, runtime.library.catalog
    catalog.require(body.filter())
    scope = catalog.widened(body.filter())
    if like := body.moves_like:
        hits = engine.moving_like(catalog.get(like.video_id).id, like.time_s, scope, body.limit)
    else:
        hits = engine.moments(body.query or "", scope, body.limit)
    videos = {}
    for video_id in {hit.video_id for hit in hits}:
        with suppress(UnknownVideoError):  # deleted meanwhile
            videos[video_id] = catalog.get(video_id)
    return SearchReply(
        hits=[
            SearchHit.at(
                videos[h.video_id], h.start_s, h.end_s, text=h.text, score=round(h.score, 4), source=h.source
            )
            for h in hits
            if h.video_id in videos
        ]
    )


@router.post(
    "/ask",
    response_model=AskReply,
    responses={200: {"content": {"text/event-stream": {}}}},
    dependencies=[Depends(admit)],
)
async def ask_question(body: AskRequest, request: Request, runtime: RuntimeDep) -> Response | AskReply:
    """Answer a question about one video or the library, citing the moments that show the answer."""
    inquiry = await asyncio.to_thread(_inquiry, runtime, body)
    if body.stream:
        return EventSourceResponse(_events(runtime, body, inquiry), sep="\n")
    return await unless_hung_up(request, _answer(runtime, body, inquiry))


def _inquiry(runtime: Runtime, body: AskRequest) -> Inquiry:
    history = [(turn.question, turn.answer) for turn in body.history or []]
    question = Question(body.question, body.options or (), history)
    inquiry = open_inquiry(runtime, body, question, body.start_s, body.end_s)
    if body.strategy != "auto":
        require_picture(inquiry.scope[0].video.info)
    return replace(inquiry, without=body.without)


async def _answer(runtime: Runtime, body: AskRequest, inquiry: Inquiry) -> AskReply:
    meter = inquiry.meter
    limits = body.budget.model_dump(exclude_none=True) if body.budget else {}
    default = await default_budget(inquiry.team, body.strategy)

    async def attempt(inquiry: Inquiry) -> Finding:
        """A caller's limits hold for all attempts together, and the default ones for each."""
        views = cameras_in(inquiry.scope)
        frames, calls = views * default.frames + meter.frames, views * default.model_calls + meter.model_calls
        meter.budget = replace(Budget(frames, calls, default.seconds), **limits)
        meter.cut_short = meter.unchecked = meter.overflowed = False
        return await ask(inquiry, body.strategy)

    inquiry, finding = await outlasting_deletions(inquiry, body, attempt, lambda finding: finding.citations)
    build_pages_later(runtime, inquiry)
    usage = Usage(**vars(meter), seconds=round(meter.seconds, 3))
    metrics.questions.labels(body.strategy, finding.found).observe(usage.seconds)
    for unit, amount in usage.model_dump(exclude={"seconds"}).items():
        metrics.usage.labels(unit).inc(amount)
    log.info("Answered with %s: found=%s %s", body.strategy, finding.found, usage)
    return AskReply(
        answer=finding.answer.text,
        choice=finding.answer.choice,
        verdict=finding.verdict,
        found=finding.found,
        complete=not inquiry.gaps(),
        confidence=finding.confidence and round(finding.confidence, 4),
        citations=[
            Citation.at(item.video, item.start_s, item.end_s, text=item.text) for item in finding.citations
        ],
        usage=usage,
        trace=[TraceStep(**asdict(step)) for step in inquiry.trace],
    )


async def _events(runtime: Runtime, body: AskRequest, inquiry: Inquiry) -> AsyncIterator[dict[str, str]]:
    """A client that leaves closes this generator, which stops the work."""
    heard: asyncio.Queue[Step | str | None] = asyncio.Queue()
    inquiry.listener = heard.put_nowait
    answer = asyncio.create_task(_answer(runtime, body, inquiry))
    answer.add_done_callback(lambda _: heard.put_nowait(None))
    streamed = False
    try:
        while (item := await heard.get()) is not None:
            streamed |= isinstance(item, str)
            yield _event("token", {"text": item}) if isinstance(item, str) else _event("step", asdict(item))
        reply = answer.result()
        if not streamed:  # the answer was chosen or measured, not written
            yield _event("token", {"text": reply.answer})
        yield _event("answer", reply.model_dump(mode="json"))
    except Exception as error:
        status, detail = explain(error)
        yield _event("error", {"status": status, "detail": detail})
    finally:
        answer.cancel()


def _event(name: str, data: object) -> dict[str, str]:
    return {"event": name, "data": json.dumps(data)}
