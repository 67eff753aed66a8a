"""Where the index points: a best-first descent of the GOP tree on its scores for the pictures."""

import asyncio
import heapq
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from agents.footage import Footage, IndexScores
from agents.inquiry import Inquiry
from agents.tools.windows import window_around
from memory.records import Filter, Span, Still
from memory.tree import Node

SHORTLISTED_VIDEOS = 8
SHORTLIST_HITS = 200


@dataclass(frozen=True)
class Candidate:
    """A still that matches, and the window for which the match lasts."""

    index_scores: IndexScores
    still: Still
    score: float
    window: Span

    @property
    def footage(self) -> Footage:
        return self.index_scores.footage


async def score_index(
    inquiry: Inquiry, *wordings: str, videos: int = SHORTLISTED_VIDEOS
) -> list[IndexScores]:
    """The index's scores for one thing, in the videos where it is likeliest."""
    scope = inquiry.scope
    if len(scope) > videos:
        by_id = {footage.video.id: footage for footage in scope}
        search = inquiry.dependencies.search
        hits = await asyncio.to_thread(search.moments, wordings[-1], Filter(tuple(by_id)), SHORTLIST_HITS)
        best_first = dict.fromkeys([*(hit.video_id for hit in hits), *by_id])
        scope = [by_id[video_id] for video_id in itertools.islice(best_first, videos)]
    inquiry.note("search", f"Scored the index for: {wordings[-1]}")
    return await inquiry.index_scores(wordings, scope)


def descend(scores: Sequence[IndexScores]) -> Iterator[Candidate]:
    """Candidates, best first. A node of the tree scores as the best thing under it."""
    arrival = itertools.count()
    queue: list[tuple[float, int, IndexScores, Node | Still]] = [
        (-1.0, next(arrival), one, one.footage.timeline.tree) for one in scores
    ]
    given: list[Candidate] = []
    while queue:
        score, _, one, item = heapq.heappop(queue)
        if isinstance(item, Node):
            for below, child in _under(one, item):
                heapq.heappush(queue, (-below, next(arrival), one, child))
        elif not any(_covers(earlier, one, item) for earlier in given):
            given.append(Candidate(one, item, -score, window_around(one, item, one.background)))
            yield given[-1]


def _under(scores: IndexScores, node: Node) -> Iterator[tuple[float, Node | Still]]:
    """Under a fine segment lie its stills. A page's caption speaks for the segment's best whole frame."""
    footage = scores.footage
    if node.level != "fine":
        for child in footage.children(node):
            yield max(scores.picture_score(child), scores.page_score(child)), child
        return
    page = scores.page_score(node)
    for row in sorted(footage.rows(node), key=lambda row: -scores.pictures[row]):
        still, score = footage.timeline.stills[row], float(scores.pictures[row])
        if not still.box:
            score, page = max(score, page), 0.0
        if score > 0:
            yield score, still


def _covers(earlier: Candidate, scores: IndexScores, still: Still) -> bool:
    alike = earlier.index_scores is scores and bool(earlier.still.box) == bool(still.box)
    return alike and (earlier.window.holds(still.time_s) or earlier.window.overlaps(still.widened(-1e-3)))
