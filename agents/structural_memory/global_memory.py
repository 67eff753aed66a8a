"""The global memory: a summary of each chapter, then of the whole video."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace

from agents.concurrency import together
from agents.errors import ModelOutputError
from agents.footage import Footage
from agents.llm.prompt import fingerprint
from agents.notes import when
from agents.roles.team import Team
from agents.structural_memory.outline import Part, outline
from agents.structural_memory.sights import Sights
from agents.structural_memory.summariser import Draft, Quoter, Writer
from memory.files.frames import FrameStore
from memory.library import Library
from memory.records import Span, Summary, Video

WRITER_PROMPTS = ("global/chapter", "global/title", "global/video")


class GlobalMemory:
    def __init__(self, library: Library, frames: FrameStore, team: Team) -> None:
        self._library, self._frames, self._team = library, frames, team

    async def stored(self, video: Video) -> list[Summary]:
        """The chapters in order, then the whole."""
        summaries = await asyncio.to_thread(self._library.contents.summaries, video.id)
        return [summary for level in ("chapter", "video") for summary in summaries if summary.level == level]

    async def build(self, video: Video, on_progress: Callable[[float], None]) -> list[str]:
        """Both rounds, keeping summaries whose models, prompts and words are unchanged. Returns warnings."""
        footage = Footage(self._library, video, video.span)
        whole, parts = await asyncio.to_thread(outline, footage)
        known = {(s.level, s.start_s, s.end_s, s.made_by): s for s in await self.stored(video)}
        author, maker = await self._author(footage)
        warnings: list[str] = []
        finished: list[Span] = []

        async def summarise(blank: Summary, write: Callable[[], Awaitable[Draft | None]]) -> Summary | None:
            summary = known.get((blank.level, blank.start_s, blank.end_s, blank.made_by))
            try:
                if not summary and (draft := await write()):
                    await self._store(video, summary := replace(blank, title=draft.title, text=draft.text))
            except ModelOutputError as error:
                warnings.append(f"There is no summary {when(blank)}. {error}")
            finished.append(blank)
            await asyncio.to_thread(on_progress, len(finished) / (len(parts) + 1))
            return summary

        async def chapter(part: Part) -> Summary | None:
            blank = Summary(part.start_s, part.end_s, "chapter", "", "", f"{maker}:{fingerprint(part.words)}")
            return await summarise(blank, lambda: author.chapter(part))

        written = await together(*map(chapter, parts))
        chapters = {part: summary for part, summary in zip(parts, written, strict=True) if summary}
        texts = {summary.text: summary for summary in chapters.values()}
        if len(texts) == 1:
            await self._store(video, replace(*texts.values(), level="video", start_s=0.0, end_s=whole.end_s))
        elif texts:
            blank = Summary(
                0.0, whole.end_s, "video", "", "", f"{maker}:{fingerprint([*texts, *whole.words])}"
            )
            await summarise(blank, lambda: author.whole(whole, chapters))
        return warnings

    async def _author(self, footage: Footage) -> tuple[Quoter | Writer, str]:
        """Also the name of its models and prompts. A large ranker writes for a small global agent."""
        eyes = self._team.global_agent
        profile, maker = await eyes.profile(), await eyes.made_by("global/frame")
        sights = Sights(footage, self._frames, eyes, profile)
        quoter = Quoter(footage, sights)
        agent = eyes if profile.size.compares_frames else self._team.ranker
        if (size := await agent.size()).name == "small":
            return quoter, f"{maker} quotes"
        return Writer(agent, size, sights, quoter), f"{maker} {await agent.made_by(*WRITER_PROMPTS)}"

    async def _store(self, video: Video, summary: Summary) -> None:
        await asyncio.to_thread(self._library.contents.put_summary, video.id, summary)
