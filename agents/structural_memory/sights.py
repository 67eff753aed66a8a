"""What a chapter shows, as far as the global agent can be trusted to tell."""

import numpy as np

from agents.concurrency import once, together
from agents.footage import DISTINCT, Footage
from agents.llm.endpoint import Profile
from agents.meter import Meter
from agents.roles.global_agent import GlobalAgent
from agents.structural_memory.captions import Sight, agreed
from memory.files.frames import Frame, FrameStore
from memory.records import Span, Vectors

FRAME_EACH_S, MOST_FRAMES = 15.0, 6
SAME_VIEW = 0.99
UNTOLD = ("One shot", "Several shots")
"""All that is known where no two captions agree."""


class Sights:
    def __init__(self, footage: Footage, frames: FrameStore, eyes: GlobalAgent, profile: Profile) -> None:
        self._footage, self._frames, self._eyes, self._profile = footage, frames, eyes, profile
        self._meter = Meter(background=True)
        self._views: dict[Span, Vectors] = {}
        self._look, self._describe = once(self._look_at), once(self._write_caption)

    async def frames(self, span: Span) -> list[Frame]:
        """For one call. None for a model that would blend them into a scene that never was."""
        size = self._profile.size
        return await self._key_frames(span, size.chapter_frames) if size.compares_frames else []

    async def of(self, span: Span) -> Sight | None:
        """None with no picture. A view that returns, as on a fixed camera, is not described again."""
        if not (rows := self._footage.rows(span, crops=False)):
            return None
        mean = self._footage.timeline.vectors[rows].mean(axis=0)
        self._views[span] = view = mean / (np.linalg.norm(mean) or 1)
        return await self._look(next((s for s, v in self._views.items() if v @ view >= SAME_VIEW), span))

    async def _look_at(self, span: Span) -> Sight:
        """Frames that differ are worth one more, if the first do not agree."""
        timeline, rows = self._footage.timeline, self._footage.rows(span, crops=False)
        varies = (timeline.vectors[rows] @ timeline.vectors[rows[0]]).min() < DISTINCT
        count = 2 + min(int(span.length_s / FRAME_EACH_S), MOST_FRAMES - 2) * varies
        frames = await self._key_frames(span, count + varies)
        if len(frames) < 2:
            times_s = timeline.stills[rows[0]].spaced_times(2)
            frames = await self._frames.at(self._footage.video, times_s, self._profile.frame_px)
        spare = [frames.pop(len(frames) // 2)] if len(frames) > count else []
        for asked in (frames, frames + spare):
            sight = agreed(await together(*map(self._describe, asked)), most=2)
            if sight and sight.is_full:
                break
        plain = UNTOLD[sum(map(span.overlaps, timeline.shots)) > 1]
        return sight or Sight(plain, [f"{plain}."], is_full=False)

    async def _key_frames(self, span: Span, count: int) -> list[Frame]:
        stills = self._footage.timeline.key_stills(span, count)
        return await self._frames.of(self._footage.video, stills, self._profile.frame_px)

    async def _write_caption(self, frame: Frame) -> str:
        return await self._eyes.describe(self._meter, frame)
