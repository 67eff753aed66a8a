"""Writes one video's summaries and titles: from its words first, and from its pictures where it has few.

A small model invents when it summarises, so it only describes frames, and words are quoted. A large one
writes, and is held to its evidence.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from agents.footage import Footage
from agents.llm.prompt import Prompt, thinned
from agents.llm.size import Size
from agents.meter import Meter
from agents.notes import INTRODUCTIONS
from agents.roles.agent import Agent
from agents.structural_memory.checking import checked_text, checked_title
from agents.structural_memory.grammar import listed
from agents.structural_memory.outline import Part
from agents.structural_memory.sentences import key_sentences, quoted, split
from agents.structural_memory.sights import UNTOLD, Sights
from agents.structural_memory.slides import lasting_lines
from agents.structural_memory.titles import in_a_list, key_phrases, title_of_all
from memory.records import Summary

CHAPTER_CHARS, WHOLE_CHARS = 220, 400
LINES, LISTED, SCENES = 3, 20, 3
SCREEN_CHARS, QUOTES_TO_A_SCREEN = 400, 8


@dataclass(frozen=True)
class Draft:
    title: str
    text: str


class Quoter:
    """For small models."""

    def __init__(self, footage: Footage, sights: Sights) -> None:
        self._embedder, self._sights = footage.library.words, sights

    async def chapter(self, part: Part) -> Draft | None:
        """None for silence with no picture."""
        sight = None if part.is_spoken or part.is_slide else await self._sights.of(part)
        texts = list(sight.sentences) if sight else []
        if part.is_written and not part.is_spoken and (lines := lasting_lines(part.screens, LINES)):
            texts.append(
                f"{INTRODUCTIONS['screen']}: " + ", ".join(f"\u201c{line}\u201d" for line in lines) + "."
            )
        if part.sentences:
            said = quoted(key_sentences(part.sentences, 0 if texts else CHAPTER_CHARS))
            texts.append(f"{INTRODUCTIONS['speech']}: {said}" if texts else said)
        title = part.heading or (sight.title if sight else await self._subject(part))
        return Draft(title, " ".join(texts)) if texts else None

    async def whole(self, whole: Part, chapters: dict[Part, Summary]) -> Draft:
        headings = list(dict.fromkeys(part.heading for part in chapters if part.heading))
        if len(headings) > 1 and sum(p.length_s for p in chapters if p.heading) >= whole.length_s / 2:
            items = in_a_list(headings[:LISTED]) + ["more"] * (len(headings) > LISTED)
            return Draft(title_of_all(headings), f"It covers {listed(items)}.")
        if whole.is_spoken:
            return Draft(await self._subject(whole), quoted(key_sentences(whole.sentences, WHOLE_CHARS)))
        told = [chapter for chapter in chapters.values() if chapter.title not in UNTOLD]
        ranked = sorted(told or chapters.values(), key=lambda chapter: -chapter.length_s)
        longest = sorted(ranked[:SCENES], key=lambda chapter: chapter.start_s)
        texts = dict.fromkeys(text for chapter in longest for text in split(chapter.text)[:1])
        return Draft(ranked[0].title, " ".join(texts))

    async def _subject(self, part: Part) -> str:
        return await asyncio.to_thread(key_phrases, part.sentences, self._embedder) or "Speech"


class Writer:
    """For a large model. Where nothing that it wrote stands, the quoter's words do."""

    def __init__(self, agent: Agent, size: Size, sights: Sights, quoter: Quoter) -> None:
        self._agent, self._size, self._sights, self._quoter = agent, size, sights, quoter
        self._meter = Meter(background=True)

    async def chapter(self, part: Part) -> Draft | None:
        count = self._size.chapter_quotes
        screens = dict.fromkeys(screen.text[:SCREEN_CHARS] for screen in part.screens)
        notes = [
            *(f'{INTRODUCTIONS["speech"]}: "{one.text}"' for one in thinned(part.sentences, count)),
            *(f'{INTRODUCTIONS["screen"]}: "{s}"' for s in thinned([*screens], count // QUOTES_TO_A_SCREEN)),
        ]
        frames = await self._sights.frames(part)
        if not (frames or part.is_spoken or part.is_slide) and (sight := await self._sights.of(part)):
            notes += [f"Seen: {sentence}" for sentence in sight.sentences]
        if not (frames or notes):
            return None
        written = await self._agent.write(self._meter, Prompt("global/chapter", {}, frames, notes), 56)
        if not (text := checked_text(written, [*notes, *part.words])):
            return await self._quoter.chapter(part)
        title = part.heading or await self._title(text, part.words)
        return Draft(title or await self._spare_title(part), text)

    async def whole(self, whole: Part, chapters: dict[Part, Summary]) -> Draft:
        notes = list(dict.fromkeys(f"{chapter.title}: {chapter.text}" for chapter in chapters.values()))
        written = await self._agent.write(self._meter, Prompt("global/video", notes=notes), 90)
        text = checked_text(written, [*notes, *whole.words])
        if text and (title := await self._title(text, [*notes, *whole.words])):
            return Draft(title, text)
        spare = await self._quoter.whole(whole, chapters)
        return Draft(spare.title, text or spare.text)

    async def _title(self, text: str, evidence: Sequence[str]) -> str:
        written = await self._agent.write(self._meter, Prompt("global/title", {"summary": text}), 12)
        return checked_title(written, [text, *evidence])

    async def _spare_title(self, part: Part) -> str:
        return spare.title if (spare := await self._quoter.chapter(part)) else ""
