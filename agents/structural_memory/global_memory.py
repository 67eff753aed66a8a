"""The global memory: a summary of each coarse segment, then of the whole video."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from itertools import groupby

from agents.concurrency import together
from agents.errors import ModelOutputError
from agents.footage import Footage
from agents.llm.prompt import fingerprint, thinned
from agents.notes import INTRODUCTIONS, when
from agents.roles.team import Team
from agents.structural_memory.summariser import Summariser
from memory.files.frames import FrameStore
from memory.library import Library
from memory.records import Span, Summary, Video

QUOTE_CHARS = 120
WRITER_PROMPTS = ("global/chapter", "global/title", "global/video")


class GlobalMemory:
    def __init__(self, library: Library, frames: FrameStore, team: Team) -> None:
        self._library, self._frames, self._team = library, frames, team

    async def stored(self, video: Video) -> list[Summary]:
        """The chapters in order, then the whole."""
        summaries = await asyncio.to_thread(self._library.contents.summaries, video.id)
        return [summary for level in ("chapter", "video") for summary in summaries if summary.level == level]

    async def build(self, video: Video, on_progress: Callable[[float], None]) -> list[str]:
        """Both rounds, keeping summaries whose model, prompts and quotes are unchanged. Returns warnings."""
        footage = Footage(self._library, video, video.span)
        spans = await asyncio.to_thread(lambda: footage.timeline.tree.children)
        known = {(s.level, s.start_s, s.end_s, s.made_by): s for s in await self.stored(video)}
        eyes = self._team.global_agent
        profile = await eyes.profile()
        summariser = Summariser(footage, self._frames, self._team, profile)
        maker = f"{await eyes.made_by('global/frame')} {await summariser.writer.made_by(*WRITER_PROMPTS)}"
        warnings: list[str] = []
        finished: list[Span] = []

        async def write(blank: Summary, notes: list[str]) -> Summary | None:
            text = await (
                summariser.whole(notes) if blank.level == "video" else summariser.chapter(blank, notes)
            )
            if not text:
                return None
            await self._store(video, summary := replace(blank, text=text, title=await summariser.title(text)))
            return summary

        async def summarise(blank: Summary, notes: list[str]) -> Summary | None:
            blank = replace(blank, made_by=f"{maker}:{fingerprint(notes)}")
            summary = known.get((blank.level, blank.start_s, blank.end_s, blank.made_by))
            try:
                summary = summary or await write(blank, notes)
            except ModelOutputError as error:
                warnings.append(f"There is no summary {when(blank)}. {error}")
            finished.append(blank)
            await asyncio.to_thread(on_progress, len(finished) / (len(spans) + 1))
            return summary

        async def chapter(span: Span) -> Summary | None:
            notes = await asyncio.to_thread(self._quotes, video, span, profile.size.chapter_quotes)
            return await summarise(Summary(span.start_s, span.end_s, "chapter", "", "", ""), notes)

        chapters = [summary for summary in await together(*map(chapter, spans)) if summary]
        texts = [text for text, _ in groupby(summary.text for summary in chapters)]
        if len(texts) == 1:
            await self._store(video, replace(chapters[0], level="video", start_s=0.0, end_s=video.span.end_s))
        elif texts:
            await summarise(Summary(0.0, video.span.end_s, "video", "", "", ""), texts)
        return warnings

    async def _store(self, video: Video, summary: Summary) -> None:
        await asyncio.to_thread(self._library.contents.put_summary, video.id, summary)

    def _quotes(self, video: Video, span: Span, count: int) -> list[str]:
        """Text that is on screen for under half of a chapter is a sign or a caption, not its subject."""
        texts = {kind: self._library.contents.texts(video.id, kind, span) for kind in INTRODUCTIONS}
        if sum(screen.length_s for screen in texts["screen"]) < span.length_s / 2:
            del texts["screen"]
        return [
            f'{INTRODUCTIONS[kind]}: "{" ".join(text.text.split())[:QUOTE_CHARS]}"'
            for kind in texts
            for text in thinned(texts[kind], count)
        ]
