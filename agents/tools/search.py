"""The `search` tool."""

import asyncio
from itertools import islice

from agents.concurrency import together
from agents.inquiry import Inquiry
from agents.question import Evidence
from agents.tools.arguments import Search
from agents.tools.candidates import Candidate, descend, score_index
from agents.tools.result import Result

WEAKEST_PASSAGE = 0.15


async def search(inquiry: Inquiry, arguments: Search) -> Result:
    """Pictures and text take turns, since their scores do not compare."""
    scores = await score_index(inquiry, arguments.query)
    passages = sorted(
        ((hit, one.footage) for one in scores for hit in one.passages if hit.score >= WEAKEST_PASSAGE),
        key=lambda found: -found[0].score,
    )
    distinct = {(footage.video.id, hit.text): (hit, footage) for hit, footage in reversed(passages)}
    best = sorted(distinct.values(), key=lambda found: -found[0].score)[: arguments.limit]
    count = arguments.limit - min(len(best), arguments.limit // 2)
    candidates = await asyncio.to_thread(lambda: list(islice(descend(scores), count)))
    pictures = await together(*(_pictured(inquiry, candidate) for candidate in candidates))
    texts = [
        inquiry.cite(footage, hit, hit.text, hit.score, source=hit.source)
        for hit, footage in best[: arguments.limit - len(pictures)]
    ]
    evidence = [*texts, *pictures]
    return Result(f"The {len(evidence)} nearest matches. They need not show it.", evidence)


async def _pictured(inquiry: Inquiry, candidate: Candidate) -> Evidence:
    frames = await inquiry.still_frames(candidate.footage, [candidate.still]) if inquiry.sees else ()
    text = "A close-up of something that moves" if candidate.still.box else "A frame"
    text += f" matches with a score of {candidate.score:.2f}"
    return inquiry.cite(candidate.footage, candidate.window, text, candidate.score, frames=frames)
