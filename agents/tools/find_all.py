"""The `find_all` tool."""

import asyncio

from agents.inquiry import Inquiry
from agents.tools.appearances import Appearances, appearances
from agents.tools.arguments import FindAll
from agents.tools.mentions import mentions
from agents.tools.result import Result
from motion.times import length

LISTED = 60


async def find_all(inquiry: Inquiry, arguments: FindAll) -> Result:
    if arguments.source == "picture":
        seen = await appearances(inquiry, arguments.what)
        how = "The index ruled out the rest, so something brief or small may be missed."
    else:
        seen = Appearances(await asyncio.to_thread(mentions, inquiry, arguments.what, arguments.source))
        inquiry.note("read", f"{len(seen.found)} places in the text hold: {arguments.what}")
        how = "Only these words count, so try others that mean the same."
    found = sorted(seen.found, key=lambda item: (item.video.id, item.start_s))
    total = length(sum(item.length_s for item in found))
    summary = f"Appearances: {'at least ' * (seen.covered < 1)}{len(found)}, {total} in all. {how}"
    summary += f" The first {LISTED} are listed." * (len(found) > LISTED)
    return Result(f"{summary} Covered: {seen.covered:.0%}.", found[:LISTED], seen.covered)
