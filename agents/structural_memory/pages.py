"""Builds pages, GOPAgen's structural memory, and reuses them for later questions."""

import asyncio
import logging
from dataclasses import replace

from agents.concurrency import together
from agents.errors import EndpointError
from agents.footage import Footage
from agents.llm.prompt import fingerprint
from agents.meter import Meter
from agents.roles.motion_agent import MotionQuestion
from agents.roles.team import Team
from memory.files.frames import Frame, FrameStore
from memory.library import Library
from memory.records import Page, Span
from motion.records import Block
from motion.sentences import describe
from motion.times import clock

log = logging.getLogger(__name__)
BACKLOG = 32
MEASURED_SENTENCES = 4


class Pager:
    def __init__(self, library: Library, frames: FrameStore, team: Team) -> None:
        self._library, self._frames, self._team = library, frames, team
        self._background: dict[tuple[str, float], asyncio.Task[None]] = {}
        self._one_at_a_time = asyncio.Lock()

    async def stored(self, footage: Footage) -> list[Page]:
        """The pages inside the question's range that today's models and prompts made."""
        made_by = await self._made_by()
        pages = await asyncio.to_thread(self._library.contents.pages, footage.video.id, footage.span)
        return [page for page in pages if page.made_by == made_by and _inside(page, footage.span)]

    async def frame_count(self) -> int:
        """How many frames each of a page's two calls takes."""
        return (await self._team.caption_agent.size()).segment_frames

    async def build(self, meter: Meter, footage: Footage, segment: Span) -> Page:
        """A page of a fine segment. It is not kept if the question's range or ingest leaves it short."""
        video, span = footage.video, segment.within(footage.span)
        library, team = self._library, self._team
        frame_px, count = (await team.caption_agent.profile()).frame_px, await self.frame_count()
        stills = [still for still in footage.timeline.key_stills(span, count) if span.holds(still.time_s)]
        frames = await (
            self._frames.of(video, stills, frame_px)
            if stills
            else self._frames.spread(video, span, count, frame_px)
        )
        blocks = await asyncio.to_thread(footage.fetch_gop, span)
        caption, motion = await together(
            team.caption_agent.caption(meter, frames), self._motion(meter, frames, blocks)
        )
        page = Page(span.start_s, span.end_s, caption, motion, await self._made_by())
        if _inside(segment, footage.span) and video.searchable:
            await asyncio.to_thread(library.store_page, video.id, page)
            await asyncio.to_thread(library.motion_database.integrate, video.id, "fine", blocks, [page])
        return page

    def build_later(self, footage: Footage, segment: Span) -> None:
        """Finish a page in the background, giving way to questions."""
        key = (footage.video.id, segment.start_s)
        if footage.video.searchable and key not in self._background and len(self._background) < BACKLOG:
            whole = replace(footage, span=footage.video.span)
            self._background[key] = asyncio.create_task(self._build_quietly(whole, segment))
            self._background[key].add_done_callback(lambda _: self._background.pop(key))

    def abandon(self, video_id: str | None = None) -> None:
        """Stop the background work on one video, or on all."""
        for (owner, _), task in self._background.items():
            if video_id in (None, owner):
                task.cancel()

    async def _build_quietly(self, footage: Footage, segment: Span) -> None:
        async with self._one_at_a_time:
            try:
                if not await self.stored(replace(footage, span=segment)):
                    await self.build(meter := Meter(background=True), footage, segment)
                    log.info(
                        "Built a page: %d frames, %d calls, %.1f s",
                        meter.frames,
                        meter.model_calls,
                        meter.seconds,
                    )
            except EndpointError as error:
                log.warning("A page was not built. %s", error)
            except Exception:  # nobody awaits this task
                log.exception("A page was not built")

    async def _motion(self, meter: Meter, frames: list[Frame], blocks: list[Block]) -> str:
        measured, agent = describe(blocks)[:MEASURED_SENTENCES], self._team.motion_agent
        said = list(measured)
        if any(block.regions for block in blocks):  # with nothing to name, a model could only invent
            said.append(await agent.analyse(meter, frames, measured))
        if agent.adapter and frames and blocks:
            said += await self._read_tokens(meter, frames[len(frames) // 2], blocks)
        return " ".join(said)

    async def _read_tokens(self, meter: Meter, frame: Frame, blocks: list[Block]) -> list[str]:
        """What the adapter makes of a frame's block. Where nothing was measured, it could only guess."""
        block = next((block for block in blocks if frame.time_s < block.end_s), blocks[-1])
        if not block.camera:
            return []
        question = MotionQuestion(measured=tuple(describe([block])[:MEASURED_SENTENCES]))
        reading = await self._team.motion_agent.read(meter, [frame], [block], question)
        return [f"At {clock(frame.time_s)}: {reading}"]

    async def _made_by(self) -> str:
        team = self._team
        makers = await together(
            team.caption_agent.made_by("caption/detail"), team.motion_agent.made_by("motion/analyse")
        )
        if form := (await team.caption_agent.size()).prose_form:
            makers.append(fingerprint([form]))
        return " ".join([*makers, team.motion_agent.adapter.name] if team.motion_agent.adapter else makers)


def _inside(span: Span, bounds: Span) -> bool:
    return bounds.start_s <= span.start_s + 1e-3 and span.end_s <= bounds.end_s + 1e-3
