"""The `motion` tool. Its blocks come from the motion database."""

import asyncio
from collections.abc import Sequence

from agents.inquiry import Inquiry
from agents.tools.arguments import Motion
from agents.tools.result import Result, ToolError
from memory.records import Filter, Hit, Span
from motion.sentences import describe
from motion.times import length

LISTED = 12
DESCRIBED_S = 900.0
ALIKE = 0.8


async def motion(inquiry: Inquiry, arguments: Motion) -> Result:
    if "motion" in inquiry.without:
        raise ToolError("Measured motion is switched off for this question. Use `look`.")
    if arguments.moves and arguments.like_s is not None:
        raise ToolError("Give `moves` or `like_s`, not both.")
    if arguments.moves:
        return await moving(inquiry, arguments.moves)
    if len(inquiry.scope) > 1:
        raise ToolError("Give a video_id, or `moves`.")
    (footage,) = inquiry.scope
    if arguments.like_s is not None:
        if not footage.video.span.holds(arguments.like_s):
            raise ToolError(f"`like_s` lies past the video's end, which is {footage.video.span.end_s:g} s.")
        video_id, search = footage.video.id, inquiry.dependencies.search
        hits = await asyncio.to_thread(
            search.moving_like, video_id, arguments.like_s, Filter((video_id,)), 200
        )
        return _listed(inquiry, [hit for hit in hits if hit.score >= ALIKE], "moving alike")
    span = Span(footage.span.start_s, min(footage.span.end_s, footage.span.start_s + DESCRIBED_S))
    said = " ".join(await asyncio.to_thread(lambda: describe(footage.fetch_gop(span))))
    inquiry.note("measure", said, footage, span)
    summary = (
        "Measured." if span == footage.span else f"Measured up to {span.end_s:g} s; ask again from there."
    )
    evidence = [inquiry.cite(footage, span, said, source="motion")]
    return Result(summary, evidence, span.length_s / footage.span.length_s)


async def moving(inquiry: Inquiry, tag: str) -> Result:
    """The runs of blocks that carry a motion tag, longest first."""
    video_ids = [footage.video.id for footage in inquiry.scope]
    runs = await asyncio.to_thread(inquiry.dependencies.search.motion, tag, video_ids)
    return _listed(inquiry, runs, tag.replace("_", " "))


def _listed(inquiry: Inquiry, hits: Sequence[Hit], what: str) -> Result:
    scope = {footage.video.id: footage for footage in inquiry.scope}
    evidence = [
        inquiry.cite(scope[hit.video_id], hit, f"Measured: {what}", source="motion")
        for hit in hits
        if hit.overlaps(scope[hit.video_id].span)
    ]
    total = length(sum(item.length_s for item in evidence))
    summary = f"Stretches measured as {what}: {len(evidence)}, {total} in all."
    inquiry.note("measure", summary)
    rest = f" These are the first {LISTED}, best first." * (len(evidence) > LISTED)
    return Result(summary + rest, evidence[:LISTED])
