"""Writes one video's summaries and titles. What a model has been asked once, it is not asked again."""

import textwrap
from collections.abc import Sequence
from functools import cached_property

from agents.concurrency import once, together
from agents.footage import DISTINCT, Footage
from agents.llm.endpoint import Profile
from agents.llm.prompt import Prompt
from agents.meter import Meter
from agents.roles.agent import Agent
from agents.roles.team import Team
from memory.files.frames import FrameStore
from memory.records import Span, Still


class Summariser:
    def __init__(self, footage: Footage, frames: FrameStore, team: Team, profile: Profile) -> None:
        self._footage, self._frames, self._eyes, self._profile = footage, frames, team.global_agent, profile
        self._meter = Meter(background=True)
        self.writer: Agent = team.global_agent if profile.size.compares_frames else team.ranker
        """A small vision model cannot summarise text, so the local language model does that for it."""
        self.title, self._describe = once(self._write_title), once(self._write_description)

    async def chapter(self, span: Span, quotes: Sequence[str]) -> str:
        """Empty for silence with no picture."""
        size = self._profile.size
        count = size.chapter_frames if size.compares_frames or len(quotes) < size.chapter_quotes else 1
        stills = self._footage.timeline.key_stills(span, count)
        if not size.compares_frames:  # it would blend them into a scene that never was
            if not quotes:  # slides look alike too, but they come with quotes
                return " ".join(await self._sentences([self._first_alike[still] for still in stills]))
            stills, quotes = [], [*quotes, *(f"Seen: {seen}" for seen in await self._sentences(stills))]
        if not (stills or quotes):
            return ""
        frames = await self._frames.of(self._footage.video, stills, self._profile.frame_px)
        return await self.writer.write(self._meter, Prompt("global/chapter", {}, frames, quotes), 56)

    async def whole(self, chapters: Sequence[str]) -> str:
        return await self.writer.write(self._meter, Prompt("global/video", notes=chapters), 90)

    async def _sentences(self, stills: Sequence[Still]) -> list[str]:
        return list(dict.fromkeys(await together(*map(self._describe, stills))))

    async def _write_description(self, still: Still) -> str:
        (frame,) = await self._frames.of(self._footage.video, [still], self._profile.frame_px)
        return await self._eyes.describe(self._meter, frame)

    async def _write_title(self, summary: str) -> str:
        title = await self.writer.write(self._meter, Prompt("global/title", {"summary": summary}), 12)
        return textwrap.shorten(title.splitlines()[0], 40, placeholder="").strip("\"'*#., ")

    @cached_property
    def _first_alike(self) -> dict[Still, Still]:
        """For each chapter's key stills, the earliest that looks the same, as on a fixed camera most do."""
        timeline = self._footage.timeline
        keys = [
            still
            for span in timeline.tree.children
            for still in timeline.key_stills(span, self._profile.size.chapter_frames)
        ]
        rows = {still: row for row, still in enumerate(timeline.stills)}
        vectors = timeline.vectors[[rows[still] for still in keys]]
        firsts = (vectors @ vectors.T >= DISTINCT).argmax(axis=1) if keys else []
        return {still: keys[first] for still, first in zip(keys, firsts, strict=True)}
