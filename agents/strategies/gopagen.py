"""GOPAgen: zoom in twice and build pages (the paper's section 3.2), then reason over the GOP tree (3.3)."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from agents.concurrency import together
from agents.errors import ModelOutputError
from agents.footage import Footage, IndexScores, joint_probability
from agents.inquiry import Inquiry
from agents.llm.prompt import fingerprint
from agents.notes import page_note, summary_note, when
from agents.question import Answer, Evidence, Finding
from memory.records import Page, Span, Summary
from memory.tree import Node

SUFFICIENT, FROM_PAGES = 0.9, 0.5
SHORT_ENOUGH_CHARS = 600
SHOWS_IT = 0.5


async def gopagen(inquiry: Inquiry) -> Finding:
    (footage,) = inquiry.scope
    (index_scores,) = await inquiry.index_scores([inquiry.question.text], [footage])

    coarse = await select(inquiry, index_scores, footage.children(footage.timeline.tree))
    fine = await select(inquiry, index_scores, [child for node in coarse for child in footage.children(node)])
    looks = await together(*(analyse(inquiry, index_scores, node) for node in fine))
    shown = sorted((look for look in looks if look and look.text), key=lambda look: -(look.confidence or 0))
    await together(*(inquiry.page(footage, node) for node in fine if any(map(node.overlaps, shown))))
    pages = await inquiry.dependencies.pager.stored(footage)
    await asyncio.to_thread(integrate, inquiry, footage, coarse, pages)

    overview = await compressed_global_memory(inquiry, footage)
    sufficient = await suffices(inquiry, overview)
    relevant = [] if sufficient else await retrieve_stepwise(inquiry, footage, pages)
    memory = await rank(inquiry, await together(*(compress(inquiry, page) for page in relevant)))
    notes = [f"{when(item).capitalize()}: {item.text}" for item in (*shown, *memory)]
    supported = bool(shown) or sufficient or await suffices(inquiry, notes, FROM_PAGES)
    answer = await inquiry.reason([*notes, *overview])

    confidence = max((look.confidence or 0.0 for look in looks if look), default=None)
    citations = shown or memory or [inquiry.cite(footage, footage.span, " ".join(overview))]
    if not supported:
        return Finding(
            Answer("", answer.choice), (), "not_found", None if confidence is None else 1 - confidence
        )
    return Finding(answer, citations, confidence=confidence)


async def select(inquiry: Inquiry, index_scores: IndexScores, segments: Sequence[Node]) -> list[Node]:
    """One round of top-k selection. The index picks the segments to show, and their key frames."""
    agent, meter, footage, question = (
        inquiry.team.global_agent,
        inquiry.meter,
        index_scores.footage,
        inquiry.question.text,
    )
    size = await agent.size()
    shown = sorted(segments, key=lambda node: -index_scores.score(node))[: size.segments_shown]
    chosen = shown[: size.top_k]
    if len(shown) > 1 and meter.affords(frames=2 * len(shown), calls=2 if size.plans else len(shown) + 1):
        frames = await together(*(inquiry.best_frames(agent, index_scores, node, 1) for node in shown))
        said = [
            [hit.text] if (hit := index_scores.passage(node)) and hit.source != "page" else []
            for node in shown
        ]
        picked: list[int] = []
        if size.plans:
            labels = [" ".join([when(node), *notes]) for node, notes in zip(shown, said, strict=True)]
            with suppress(ModelOutputError):
                picked = await agent.select(
                    meter, question, [f for group in frames for f in group], labels, len(chosen)
                )
        if not picked:  # the model cannot pick, so each candidate is scored
            odds = await together(
                *(agent.shows(meter, question, *pair) for pair in zip(frames, said, strict=True))
            )
            scores = [
                joint_probability(one.yes, index_scores.score(node))
                for one, node in zip(odds, shown, strict=True)
            ]
            picked = sorted(range(len(shown)), key=lambda index: -scores[index])[: len(chosen)]
        chosen = [shown[index] for index in picked]
    for node in chosen:
        inquiry.note("select", f"Selected a {node.level} segment from {len(shown)}", footage, node)
    return chosen


async def analyse(inquiry: Inquiry, index_scores: IndexScores, segment: Node) -> Evidence | None:
    """A look focused on the question. It is never stored, and has no text if it finds nothing."""
    agent, meter, footage, question = (
        inquiry.team.global_agent,
        inquiry.meter,
        index_scores.footage,
        inquiry.question,
    )
    size = await agent.size()
    frames = await inquiry.best_frames(agent, index_scores, segment, size.segment_frames)
    if not meter.affords(frames=2 * len(frames), calls=3):
        return None
    said = await inquiry.quotes(footage, segment)
    odds = await agent.shows(meter, question.text, frames, said)
    confidence = odds.yes if size.judges_alone else joint_probability(odds.yes, index_scores.score(segment))
    inquiry.note("analyse", f"Visual analysis (from {odds.source})", footage, segment, confidence)
    if confidence < SHOWS_IT:
        return inquiry.cite(footage, segment, "", confidence)
    look = await inquiry.look(frames, said, question=question)
    return inquiry.cite(footage, segment, f"Seen, for this question: {look.text}", confidence)


def integrate(inquiry: Inquiry, footage: Footage, segments: Sequence[Span], pages: Sequence[Page]) -> None:
    for segment in segments:
        inside = [page for page in pages if page.overlaps(segment)]
        inquiry.dependencies.library.motion_database.integrate(
            footage.video.id, "coarse", footage.timeline.blocks_in(segment), inside
        )


async def compressed_global_memory(inquiry: Inquiry, footage: Footage) -> list[str]:
    """It does not depend on the question, so the whole video's is kept."""
    reasoner, contents, video = inquiry.team.reasoner, inquiry.dependencies.library.contents, footage.video
    summaries = await inquiry.dependencies.global_memory.stored(video)
    notes = [summary_note(s) for s in summaries if s.level == "chapter" and footage.span.holds(s.middle_s)]
    made_by = f"{await reasoner.made_by('reasoning/compress')}:{fingerprint(notes)}"
    if kept := [
        s.text for s in await asyncio.to_thread(contents.summaries, video.id) if s.made_by == made_by
    ]:
        inquiry.note("compress", "Reused the compressed global memory")
        return kept
    if sum(map(len, notes)) <= SHORT_ENOUGH_CHARS or not inquiry.meter.affords(frames=0, calls=2):
        return notes
    text = await reasoner.compress(inquiry.meter, notes, None, 100)
    inquiry.note("compress", "Compressed the global memory")
    await asyncio.to_thread(
        contents.put_summary, video.id, Summary(0.0, video.span.end_s, "compressed", "", text, made_by)
    )
    return [text]


async def suffices(inquiry: Inquiry, notes: Sequence[str], least: float = SUFFICIENT) -> bool:
    if not notes or not inquiry.meter.affords(frames=0, calls=2):
        return False
    odds = await inquiry.team.reasoner.suffices(inquiry.meter, inquiry.question, notes)
    inquiry.note("judge", f"Are these notes enough? (from {odds.source})", score=odds.yes)
    return odds.yes >= least


async def retrieve_stepwise(inquiry: Inquiry, footage: Footage, pages: Sequence[Page]) -> list[Evidence]:
    """Take the page nearest to the query, move the query towards it, and go on while pages stay near."""
    library = inquiry.dependencies.library
    notes = await asyncio.to_thread(
        lambda: [page_note(library.contents, footage.video.id, page) for page in pages]
    )
    by_start = await asyncio.to_thread(library.contents.caption_vectors, footage.video.id)
    (query,) = await asyncio.to_thread(library.words.embed, [inquiry.question.text])
    left = {index: by_start[page.start_s] for index, page in enumerate(pages)}
    relevant: list[Evidence] = []
    floor = -1.0
    while left and len(relevant) < (await inquiry.team.reasoner.size()).top_k:
        likeness, index = max((float(vector @ query), index) for index, vector in left.items())
        if likeness < floor:
            break
        floor, query = max(floor, 0.8 * likeness), 0.8 * query + 0.2 * left.pop(index)
        inquiry.note("retrieve", "Retrieved a page", footage, pages[index], likeness)
        relevant.append(inquiry.cite(footage, pages[index], notes[index]))
    return relevant


async def compress(inquiry: Inquiry, page: Evidence) -> Evidence:
    if len(page.text) <= SHORT_ENOUGH_CHARS or not inquiry.meter.affords(frames=0, calls=2):
        return page
    text = await inquiry.team.reasoner.compress(inquiry.meter, [page.text], inquiry.question.text, 40)
    inquiry.note("compress", "Compressed a page", inquiry.scope[0], page)
    return replace(page, text=text)


async def rank(inquiry: Inquiry, memory: Sequence[Evidence]) -> Sequence[Evidence]:
    """By the small local model's judgement of each page's relevance."""
    if not memory or not inquiry.meter.affords(frames=0, calls=len(memory) + 1):
        return memory
    scores = await inquiry.team.ranker.relevance(
        inquiry.meter, inquiry.question.text, [m.text for m in memory]
    )
    for item, score in zip(memory, scores, strict=True):
        inquiry.note("rank", "Ranked a page", inquiry.scope[0], item, score)
    return [item for _, item in sorted(zip(scores, memory, strict=True), key=lambda pair: -pair[0])]
