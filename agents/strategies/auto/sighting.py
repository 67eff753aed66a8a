"""Finds a scene: descend the GOP tree best-first on the index, reflect, and backtrack while unsure."""

import asyncio
import heapq
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from agents.footage import Footage, IndexScores, joint_probability
from agents.inquiry import Inquiry
from agents.question import Answer, Evidence, Finding
from agents.strategies.auto.reading import section_around
from agents.strategies.auto.sections import ranked_sections
from agents.strategies.auto.windows import window_around
from memory.files.frames import Frame
from memory.records import Filter, Hit, Span, Still
from memory.tree import Node

FOUND = 0.5
SURE = 0.7
TRIES = {True: 3, False: 6}  # for a small model, and a large one
SHORTLISTED_VIDEOS = 8
WEAKEST_PASSAGE = 0.1
SMALL_READER_BIAS = 0.89  # a small language model leans to No by about these odds
SLIDE_SHARE = 0.3  # the picture encoder matches a slide by its words, which the text index reads better
LONG_S = 20.0
SAME_APPEARANCE_S = 1.0


@dataclass(frozen=True)
class Sighting:
    """A window where the index points: at a still, or at a passage of speech or screen text."""

    leads: IndexScores
    window: Span
    score: float
    still: Still | None = None
    passage: Hit | None = None
    surroundings: Span | None = None
    confidence: float = 0.0
    frames: Sequence[Frame] = ()
    quotes: Sequence[str] = ()

    @property
    def footage(self) -> Footage:
        return self.leads.footage

    @property
    def section(self) -> Span:
        """What is examined: for a passage, more than its own window."""
        return self.surroundings or self.window

    @property
    def source(self) -> str:
        return self.passage.source if self.passage else "crop" if self.still and self.still.box else "picture"

    def evidence(self, text: str) -> Evidence:
        """A passage is quoted; a picture is described by `text`."""
        text = self.passage.text if self.passage else text
        return Evidence(self.window.start_s, self.window.end_s, self.footage.video, text, self.confidence)


def missing(nearest: Sighting | None = None, why_not: str = "") -> Finding:
    return Finding(
        Answer(""), found=False, confidence=nearest.confidence if nearest else None, why_not=why_not
    )


def touches(one: Sighting, other: Sighting) -> bool:
    return one.footage is other.footage and one.window.widened(SAME_APPEARANCE_S).overlaps(other.window)


def joined(sightings: Sequence[Sighting]) -> list[Sighting]:
    """Sightings that touch are one appearance, which takes the place of the first of them."""
    kept: list[Sighting] = []
    for sighting in sightings:
        group = [*(known for known in kept if touches(known, sighting)), sighting]
        window = Span(min(one.window.start_s for one in group), max(one.window.end_s for one in group))
        place = next((index for index, known in enumerate(kept) if known is group[0]), len(kept))
        kept = [known for known in kept if not touches(known, sighting)]
        kept.insert(place, replace(group[0], window=window))
    return kept


async def find(
    inquiry: Inquiry, scene: str, leads: Sequence[IndexScores], *, tries: int = 0
) -> Sighting | None:
    """The likeliest sighting of those examined. It counts as found if its confidence reaches `FOUND`."""
    tries = tries or TRIES[((await inquiry.team.global_agent.profile()).size.name == "small")]
    best, small_reader = None, ((await inquiry.team.reasoner.profile()).size.name == "small")
    for candidate in await asyncio.to_thread(_candidates, leads, tries):
        if best and (best.confidence >= SURE or not inquiry.meter.affords(frames=2, calls=2)):
            break
        if best and best.passage and best.confidence >= FOUND and (small_reader or not candidate.passage):
            continue  # the words answer it, and the index ranks better than a picture or a small reader does
        sighting = await reflect(inquiry, scene, candidate)
        best = sighting if best is None or sighting.confidence > best.confidence else best
    return best


async def zoom_in(inquiry: Inquiry, scene: str, seen: Sighting) -> Sighting:
    """A long window may match by its setting alone. If its typical frame fails, keep only its peak."""
    leads, still = seen.leads, seen.still
    if not still or seen.window.length_s < LONG_S or not inquiry.meter.has_room(frames=2, calls=2):
        return seen
    rows = sorted(seen.footage.rows(seen.window, crops=bool(still.box)), key=lambda row: leads.cosines[row])
    if not rows:
        return seen
    row = rows[len(rows) // 2]
    typical = Sighting(leads, seen.window, float(leads.pictures[row]), seen.footage.timeline.stills[row])
    if (await reflect(inquiry, scene, typical)).confidence >= FOUND:
        return seen
    window = await asyncio.to_thread(window_around, leads, still, float(leads.cosines[row]))
    inquiry.note("zoom", "Only the peak of the window shows it", seen.footage, window)
    return replace(seen, window=window)


async def search(inquiry: Inquiry, *wordings: str) -> list[IndexScores]:
    """The index's scores for one thing, in the videos where it is likeliest."""
    scope = inquiry.scope
    if len(scope) > SHORTLISTED_VIDEOS:
        by_id = {footage.video.id: footage for footage in scope}
        hits = await asyncio.to_thread(
            inquiry.dependencies.search.moments, wordings[-1], Filter(tuple(by_id)), 200
        )
        best_first = list(dict.fromkeys(hit.video_id for hit in hits))
        scope = [by_id[video_id] for video_id in best_first[:SHORTLISTED_VIDEOS]]
    leads = await inquiry.index_scores(wordings, scope)
    inquiry.note("search", f"Scored the index for: {wordings[-1]}")
    return leads


def _candidates(leads: Sequence[IndexScores], count: int) -> list[Sighting]:
    """The best windows, a picture among them: stray text outscores the picture of a plain subject."""
    best = list(itertools.islice(descend(leads), count))
    if best and best[0].passage:
        best = _by_subject(best, leads)
    if not any(candidate.still for candidate in best):
        best += itertools.islice(descend([replace(lead, passages=()) for lead in leads]), 1)
    if not any(candidate.still for candidate in best):  # a range so short that it holds no still
        best += [
            Sighting(lead, lead.footage.span, FOUND) for lead in leads[:1] if lead.footage.timeline.stills
        ]
    return best


def _by_subject(candidates: Sequence[Sighting], leads: Sequence[IndexScores]) -> list[Sighting]:
    """The likeliest sections take the places of the passages among these candidates."""
    sections, top = iter(ranked_sections(leads)), candidates[0].score
    placed = []
    for candidate in candidates:
        if not candidate.passage:
            placed.append(candidate)
        elif section := next(sections, None):
            window = section.passage.within(section.leads.footage.span)
            score = max(WEAKEST_PASSAGE, top - section.behind)
            placed.append(Sighting(section.leads, window, score, None, section.passage, section.span))
    return placed


def descend(leads: Sequence[IndexScores]) -> Iterator[Sighting]:
    """Windows, best first. A node of the tree scores as the best thing under it."""
    queue: list[tuple[float, int, IndexScores, Node | Sighting]] = []
    arrival = itertools.count()
    for lead in leads:
        heapq.heappush(queue, (-1.0, next(arrival), lead, lead.footage.timeline.tree))
    given: list[Sighting] = []
    while queue:
        _, _, lead, item = heapq.heappop(queue)
        if isinstance(item, Sighting):
            if not any(_repeats(item, earlier) for earlier in given):
                given.append(item := _with_window(item))
                yield item
        elif item.level == "fine":
            for sighting in _sightings(lead, item):
                heapq.heappush(queue, (-sighting.score, next(arrival), lead, sighting))
        else:
            for child in lead.footage.children(item):
                heapq.heappush(queue, (-lead.score(child), next(arrival), lead, child))


async def reflect(inquiry: Inquiry, scene: str, candidate: Sighting) -> Sighting:
    """Examine a candidate: the eyes for a picture, the reasoner for a passage."""
    footage, team, meter = candidate.footage, inquiry.team, inquiry.meter
    agent = team.reasoner if candidate.passage else team.global_agent
    profile = await agent.profile()
    if candidate.passage:
        quotes = await inquiry.quotes(footage, candidate.section, ["screen", "speech"])
        candidate = replace(candidate, quotes=quotes)
    elif candidate.still:
        frames = await inquiry.dependencies.frames.of(footage.video, [candidate.still], profile.frame_px)
        candidate = replace(candidate, frames=frames)
    else:
        candidate = replace(candidate, frames=await inquiry.even_frames(agent, footage, candidate.window, 1))
    if "reflection" in inquiry.without or not meter.affords(frames=2 * len(candidate.frames), calls=2):
        return replace(candidate, confidence=candidate.score)
    if candidate.passage:
        odds = await team.reasoner.mentions(meter, candidate.leads.query.text, candidate.quotes)
        confidence = joint_probability(
            joint_probability(odds.yes, SMALL_READER_BIAS), candidate.score, floor=0.01
        )
    else:
        odds = await team.global_agent.shows(meter, scene, candidate.frames)
        close_up = {"floor": 0.01} if candidate.source == "crop" else {}
        confidence = joint_probability(odds.yes, candidate.score, **close_up)
    confidence = confidence if (profile.size.name == "small") else odds.yes
    scores = f"{candidate.score:.2f} in the index and {odds.yes:.2f} on reflection (from {odds.source})"
    inquiry.note("reflect", f"The {candidate.source} scores {scores}", footage, candidate.window, confidence)
    return replace(candidate, confidence=confidence)


def _sightings(leads: IndexScores, segment: Node) -> Iterator[Sighting]:
    """A fine segment's best frame, crop, speech and screen text. A page's caption speaks for the frame."""
    footage = leads.footage
    for source in ("speech", "screen"):
        if (passage := leads.passage(segment, source)) and passage.score >= WEAKEST_PASSAGE:
            yield Sighting(leads, passage.within(footage.span), passage.score, passage=passage)
    is_slide = any(
        hit.overlaps(segment) and "\n" in hit.text for hit in leads.passages if hit.source == "screen"
    )
    for crops in (False, True):
        if rows := [row for row in footage.rows(segment, crops=crops) if leads.pictures[row] > 0]:
            row = max(rows, key=lambda row: float(leads.cosines[row]))
            page = None if crops else leads.passage(segment, "page")
            score = max(float(leads.pictures[row]), page.score if page else 0.0) * (
                SLIDE_SHARE if is_slide else 1
            )
            yield Sighting(leads, footage.timeline.stills[row], score, footage.timeline.stills[row])


def _with_window(sighting: Sighting) -> Sighting:
    if sighting.passage:
        return replace(sighting, surroundings=section_around(sighting.footage, sighting.passage))
    if sighting.still:
        return replace(
            sighting, window=window_around(sighting.leads, sighting.still, sighting.leads.background)
        )
    return sighting


def _repeats(sighting: Sighting, earlier: Sighting) -> bool:
    alike = sighting.source == earlier.source or bool(sighting.passage and earlier.passage)
    return alike and sighting.footage is earlier.footage and earlier.section.holds(sighting.window.middle_s)
