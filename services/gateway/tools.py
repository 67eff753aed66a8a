"""Routes that run the answer engine's tools one at a time, for a caller that plans for itself."""

import asyncio
import base64
from typing import Annotated

from fastapi import APIRouter, Depends, Query

from agents.question import Evidence, Question
from agents.strategies.asking import default_budget
from agents.tools.arguments import ARGUMENTS, Range
from agents.tools.registry import run_tool
from services.gateway.dependencies import RuntimeDep
from services.gateway.inquiries import admit, build_pages_later, open_inquiry, outlasting_deletions
from services.gateway.schemas import Name, Picture, Scoped, ToolEvidence, ToolReply

router = APIRouter(tags=["tools"], prefix="/tools", dependencies=[Depends(admit)])


def _add_route(name: str, shape: type[Range]) -> None:
    async def run(
        arguments: shape,  # type: ignore[valid-type]
        runtime: RuntimeDep,
        collection: Annotated[Name | None, Query(description="Only videos in this collection.")] = None,
        frames: Annotated[
            bool, Query(description="Return frames, in place of a model's words on them.")
        ] = False,
    ) -> ToolReply:
        given: Range = arguments
        scope = Scoped.model_validate({"video_id": given.video_id, "collection": collection})
        inquiry = await asyncio.to_thread(open_inquiry, runtime, scope, Question(""))
        inquiry.sees, inquiry.meter.budget = frames, await default_budget(inquiry.team, "auto")
        inquiry, result = await outlasting_deletions(
            inquiry, scope, lambda attempt: run_tool(attempt, name, given), lambda result: result.evidence
        )
        build_pages_later(runtime, inquiry)
        return ToolReply(
            summary=result.summary,
            evidence=[_evidence(item, frames) for item in result.evidence],
            covered=round(result.covered, 4),
            complete=not inquiry.gaps(),
        )

    router.add_api_route(f"/{name}", run, methods=["POST"], name=f"{name} tool", description=shape.__doc__)


def _evidence(item: Evidence, with_frames: bool) -> ToolEvidence:
    frames = [Picture(time_s=round(f.time_s, 3), jpeg=base64.b64encode(f.jpeg).decode()) for f in item.frames]
    fields = {"text": item.text, "source": item.source, "frames": frames if with_frames else []}
    return ToolEvidence.at(item.video, item.start_s, item.end_s, **fields)


for _name, _shape in ARGUMENTS.items():
    _add_route(_name, _shape)
