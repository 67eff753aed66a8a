"""One question in progress: its scope, budget and trace, and the parts that every strategy shares."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace

from agents.footage import Footage, IndexScores
from agents.llm.output import Odds
from agents.meter import Meter
from agents.notes import quotes, time_of_day, when
from agents.question import Answer, Evidence, Finding, Question, Source, Step
from agents.roles.agent import Agent
from agents.roles.team import Team
from agents.structural_memory.global_memory import GlobalMemory
from agents.structural_memory.pages import Pager
from memory.files.frames import Frame, FrameStore
from memory.library import Library
from memory.records import Page, Span, Still, TextKind
from memory.search.engine import Search

Listener = Callable[[Step | str], None]
"""Hears each step, and each token of the answer."""


@dataclass(frozen=True)
class Dependencies:
    """All that outlives a question."""

    library: Library
    search: Search
    frames: FrameStore
    team: Team
    pager: Pager
    global_memory: GlobalMemory

    @classmethod
    def build(cls, library: Library, frames: FrameStore, team: Team) -> "Dependencies":
        return cls(
            library,
            Search(library),
            frames,
            team,
            Pager(library, frames, team),
            GlobalMemory(library, frames, team),
        )


@dataclass
class Inquiry:
    dependencies: Dependencies
    question: Question
    scope: Sequence[Footage]
    meter: Meter
    without: Collection[str] = ()
    listener: Listener | None = None
    sees: bool = False
    """Whoever calls the tools can be sent frames."""
    trace: list[Step] = field(default_factory=list)
    best_so_far: Finding | None = None
    """What to reply if the budget runs out."""
    unpaged: list[tuple[Footage, Span]] = field(default_factory=list)
    """Fine segments whose pages are worth building after the reply."""
    unready: int = 0
    """How many videos of the scope are not ingested, and so not searched."""
    whole_scope: Sequence[Footage] = ()
    """The scope as it was asked about, before any narrowing."""
    _scored: dict[tuple[tuple[str, ...], str, Span], IndexScores] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.whole_scope = self.whole_scope or self.scope

    def gaps(self) -> list[str]:
        """A sentence for each reason why part of the scope was not searched."""
        damaged = [footage.video.name for footage in self.scope if footage.is_damaged]
        where = ", ".join(damaged[:3]) if len(self.whole_scope) > 1 else "the recording"
        pending = [footage for footage in self.scope if footage.pending]
        lacks = "; ".join(
            ", ".join(one.pending) + f" (in {one.video.name})" * (len(self.whole_scope) > 1)
            for one in pending[:3]
        )
        reasons = {
            f"Not indexed yet: {lacks}{'; and more' * (len(pending) > 3)}.": pending,
            "The search stopped at its budget, so it may have missed something.": self.meter.cut_short,
            "More moments matched than I checked, so ask about a shorter range to cover them all.": (
                self.meter.unchecked
            ),
            "Some text was left out to fit the model's context.": self.meter.overflowed,
            f"Part of {where} is damaged and could not be searched.": damaged,
            f"Videos whose ingest has not begun were not searched ({self.unready}).": self.unready,
        }
        return [sentence for sentence, applies in reasons.items() if applies]

    @property
    def video_count(self) -> int:
        """A file with several cameras counts once."""
        return len({footage.video.upload_id for footage in self.scope})

    @property
    def team(self) -> Team:
        return self.dependencies.team

    def note(
        self,
        step: str,
        detail: str,
        footage: Footage | None = None,
        span: Span | None = None,
        score: float | None = None,
    ) -> None:
        entry = Step(step, detail, round(self.meter.seconds, 3), score=score and round(score, 4))
        if footage and span:
            entry = replace(entry, video_id=footage.video.id, start_s=span.start_s, end_s=span.end_s)
        self.trace.append(entry)
        if self.listener:
            self.listener(entry)

    def note_odds(self, step: str, detail: str, footage: Footage, span: Span, odds: Odds) -> float:
        self.note(step, f"{detail} (from {odds.source})", footage, span, odds.yes)
        return odds.yes

    def narrowed(self, scope: Sequence[Footage]) -> "Inquiry":
        """The same question, budget and trace, about fewer videos."""
        return replace(self, scope=scope)

    def asked_about(self, footage: Footage) -> Footage:
        """All of a video that the question covers."""
        return next(whole for whole in self.whole_scope if whole.video.id == footage.video.id)

    def footage_of(self, evidence: Evidence) -> Footage:
        return next(footage for footage in self.scope if footage.video.id == evidence.video.id)

    def order_of(self, evidence: Evidence) -> tuple[float, int, float]:
        """Sorts across videos: by recording time where all have one, else in the order of upload."""
        began = evidence.video.recorded_at if all(other.video.recorded_at for other in self.scope) else None
        return (
            began.timestamp() if began else 0.0,
            self.scope.index(self.footage_of(evidence)),
            evidence.middle_s,
        )

    async def index_scores(self, wordings: Sequence[str], scope: Sequence[Footage]) -> list[IndexScores]:
        search, crops = self.dependencies.search, "motion" not in self.without
        keys = [(tuple(wordings), footage.video.id, footage.span) for footage in scope]
        if missing := {key: one for key, one in zip(keys, scope, strict=True) if key not in self._scored}:
            query = await asyncio.to_thread(search.query, *wordings)
            self._scored |= await asyncio.to_thread(
                lambda: {
                    key: IndexScores.find(search, query, one, crops=crops) for key, one in missing.items()
                }
            )
        return [self._scored[key] for key in keys]

    async def best_frames(
        self, agent: Agent, index_scores: IndexScores, span: Span, count: int
    ) -> list[Frame]:
        """The frames of a span that match the query best, in order of time."""
        video, frame_px = index_scores.footage.video, (await agent.profile()).frame_px
        if stills := index_scores.stills(span, count):
            return await self.dependencies.frames.of(
                video, sorted(stills, key=lambda still: still.time_s), frame_px
            )
        return await self.dependencies.frames.spread(
            video, span.within(index_scores.footage.span), count, frame_px
        )

    async def still_frames(self, footage: Footage, stills: Sequence[Still]) -> list[Frame]:
        frame_px = (await self.team.global_agent.profile()).frame_px
        return await self.dependencies.frames.of(footage.video, stills, frame_px)

    async def even_frames(self, agent: Agent, footage: Footage, span: Span, count: int) -> list[Frame]:
        frame_px = (await agent.profile()).frame_px
        if not span.overlaps(footage.pictured) and footage.video.info.picture_end_s:
            return []
        return await self.dependencies.frames.spread(
            footage.video, span.within(footage.pictured), count, frame_px
        )

    async def quotes(
        self, footage: Footage, span: Span, kinds: Sequence[TextKind] = ("speech", "screen")
    ) -> list[str]:
        contents = self.dependencies.library.contents
        return await asyncio.to_thread(quotes, contents, footage.video.id, span.within(footage.span), kinds)

    async def stored_page(self, footage: Footage, segment: Span) -> Page | None:
        pages = await self.dependencies.pager.stored(footage)
        if page := next((page for page in pages if page.holds(segment.middle_s)), None):
            self.note("page", "Reused a page", footage, page)
        return page

    async def page(self, footage: Footage, segment: Span) -> Page | None:
        """The stored page of a fine segment, or a new one if the budget allows."""
        page, pager = await self.stored_page(footage, segment), self.dependencies.pager
        tuned = bool(self.team.motion_agent.adapter)  # one more call, on one frame
        if not page and self.meter.affords(frames=2 * await pager.frame_count() + tuned, calls=3 + tuned):
            page = await pager.build(self.meter, footage, segment)
            self.note("page", "Built a page", footage, page)
        return page

    async def look(
        self,
        frames: Sequence[Frame],
        notes: Sequence[str] = (),
        *,
        question: Question | None = None,
        stamp_digits: int = 0,
    ) -> Answer:
        """Put a question to the eyes. Without `question`, it is the user's, and this is the final answer."""
        return await self.team.global_agent.answer(
            self.meter,
            "global/look",
            question or self.question,
            frames=frames,
            notes=notes,
            on_token=None if question else self.listener,
            stamp_digits=stamp_digits,
        )

    async def reason(self, notes: Sequence[str], frames: Sequence[Frame] = ()) -> Answer:
        """The final answer, from the reasoning agent. It gets the frames only if it may see them."""
        reasoner = self.team.reasoner
        frames = frames if reasoner.sees and self.meter.frames_left >= 1 else ()
        self.note("reason", f"Reasoning over {len(notes)} notes and {len(frames)} frames")
        return await reasoner.conclude(self.meter, self.question, notes, frames, self.listener)

    def cite(
        self,
        footage: Footage,
        span: Span,
        text: str,
        confidence: float | None = None,
        *,
        source: Source = "picture",
        frames: Sequence[Frame] = (),
    ) -> Evidence:
        shown = source == "picture" and span.overlaps(footage.pictured)
        span = span.within(footage.pictured if shown else footage.span)
        return Evidence(span.start_s, span.end_s, footage.video, text, confidence, source, frames)

    def place(self, evidence: Evidence, *, of_day: bool = False) -> str:
        """Where evidence lies, in words. The video is named if there are several."""
        named = f"in {evidence.video.name} " * (len(self.whole_scope) > 1)
        return named + when(evidence) + time_of_day(evidence.video, evidence) * of_day
