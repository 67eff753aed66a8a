"""The `look` tool."""

from agents.concurrency import together
from agents.inquiry import Inquiry
from agents.question import Evidence, Question
from agents.tools.arguments import Look
from agents.tools.result import Result, ToolError

PAGES_BUILT, PAGES_GIVEN = 2, 12
FASTEST_FPS = 10
DESCRIBE = "What happens here?"


async def look(inquiry: Inquiry, arguments: Look) -> Result:
    """A caller that sees gets the frames. Any other gets the global agent's words, and new pages."""
    (footage,), agent = inquiry.scope, inquiry.team.global_agent
    video, span = footage.video, footage.span
    box = None
    if arguments.box:
        left, top, right, bottom = arguments.box
        if left >= right or top >= bottom:
            raise ToolError("A box is left, top, right, bottom, and cannot be empty.")
        box = (left, top, right, bottom)
    frame_px = (await agent.profile()).frame_px
    frames = await inquiry.dependencies.frames.spread(
        video, span, arguments.frames, frame_px, box, fps=FASTEST_FPS
    )
    inquiry.note("look", f"Looking at {len(frames)} frames", footage, span)
    if inquiry.sees:
        seen = inquiry.cite(footage, span, f"{len(frames)} frames", frames=frames)
    else:
        answer = await inquiry.look(frames, question=Question(arguments.question or DESCRIBE))
        seen = inquiry.cite(footage, span, answer.text)
    summary = f"Frames: {len(frames)}, {span.length_s / len(frames):.2g} s apart."
    return Result(summary, [seen, *await _pages(inquiry, build=not inquiry.sees)])


async def _pages(inquiry: Inquiry, *, build: bool) -> list[Evidence]:
    """The stored pages of the range. Those that a narrow range lacks are built, now or after the reply."""
    (footage,) = inquiry.scope
    segments = footage.timeline.segments_in(footage.span)
    whole = inquiry.asked_about(footage)
    pages = [page for page in await inquiry.dependencies.pager.stored(whole) if page.overlaps(footage.span)]
    for page in pages[:PAGES_GIVEN]:
        inquiry.note("page", "Reused a page", footage, page)
    lacking = [s for s in segments if not any(page.holds(s.middle_s) for page in pages)]
    if len(segments) <= PAGES_BUILT and build and inquiry.meter.has_room(frames=24, calls=12):
        pages += filter(None, await together(*(inquiry.page(whole, segment) for segment in lacking)))
    elif len(segments) <= PAGES_BUILT:
        inquiry.unpaged += [(footage, segment) for segment in lacking]
    return [
        inquiry.cite(whole, page, f"{page.caption} {page.motion}", source="page")
        for page in pages[:PAGES_GIVEN]
    ]
