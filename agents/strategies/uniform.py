"""The baseline: one call on evenly spaced frames, with as much of the transcript as fits."""

from agents.inquiry import Inquiry
from agents.question import Finding

FRAMES = 64


async def uniform(inquiry: Inquiry) -> Finding:
    (footage,) = inquiry.scope
    frames = await inquiry.even_frames(inquiry.team.global_agent, footage, footage.span, FRAMES)
    inquiry.note("look", f"Looking at {len(frames)} evenly spaced frames", footage, footage.span)
    answer = await inquiry.look(frames, await inquiry.quotes(footage, footage.span, ["speech"]))
    return Finding(answer, [inquiry.cite(footage, footage.span, "Evenly spaced frames")])
