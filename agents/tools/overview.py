"""The `overview` tool: the global memory, and what is known about each video."""

import asyncio

from agents.footage import Footage
from agents.inquiry import Inquiry
from agents.question import Evidence
from agents.tools.arguments import Overview
from agents.tools.result import Result
from motion.times import length

LISTED_VIDEOS = 30
LISTED_SPEAKERS = 12


async def overview(inquiry: Inquiry, _: Overview) -> Result:
    """One video is given with its chapters, and several with a summary each."""
    scope, lines = inquiry.scope[-LISTED_VIDEOS:], []
    evidence: list[Evidence] = []
    for footage in scope:
        lines.append(await asyncio.to_thread(_facts, footage))
        evidence += [
            inquiry.cite(footage, summary, summary.text, source="summary")
            for summary in await inquiry.dependencies.global_memory.stored(footage.video)
            if (summary.level == "chapter") == (len(scope) == 1) and summary.overlaps(footage.span)
        ]
    if len(scope) < len(inquiry.scope):
        lines.append(f"These are the newest of {len(inquiry.scope)} videos; `search` covers them all.")
    inquiry.note("overview", f"Read {len(evidence)} summaries of the global memory")
    return Result("\n".join([*lines, *inquiry.gaps()]), evidence, len(scope) / len(inquiry.scope))


def _facts(footage: Footage) -> str:
    video, span, contents = footage.video, footage.span, footage.library.contents
    has = {
        "picture": video.info.has_video,
        "speech": contents.texts(video.id, "speech", span),
        "screen text": contents.texts(video.id, "screen", span),
    }
    facts = [f"Video {video.id}, named {video.name!r}, lasts {length(video.span.length_s)}."]
    if video.cameras > 1:
        facts.append(
            f"It is camera {video.camera} of {video.cameras}, and {video.upload_id} has their speech."
        )
    if span != video.span:
        facts.append(f"Only {span.start_s:g} to {span.end_s:g} s is asked about.")
    if video.recorded_at:
        facts.append(f"Its recording began at {video.recorded_at:%H:%M:%S on %A %d %B %Y}.")
    facts += [f"{what.capitalize()}: {'yes' if there else 'none found'}." for what, there in has.items()]
    if speakers := sorted(contents.speakers(video.id, span), key=lambda speaker: -speaker.seconds):
        named = [f"{speaker.name} ({length(speaker.seconds)})" for speaker in speakers[:LISTED_SPEAKERS]]
        more = f" and {len(speakers) - len(named)} more" * (len(speakers) > len(named))
        facts.append(f"Speakers: {', '.join(named)}{more}.")
    facts += [f"{start_s:g} to {end_s:g} s is damaged." for start_s, end_s in video.damaged_s[:5]]
    return " ".join(facts)
