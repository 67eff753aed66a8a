"""What a tool gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from agents.question import Evidence

SAME_APPEARANCE_S = 1.0


class ToolError(ValueError):
    """The arguments cannot be served. The message tells the caller what to change."""


@dataclass(frozen=True)
class Result:
    summary: str
    """Holds the counts and totals, so that no model has to work them out."""
    evidence: Sequence[Evidence] = ()
    covered: float = 1.0
    """The share of the range that the result speaks for."""


def joined(items: Sequence[Evidence]) -> list[Evidence]:
    """Those that touch are one appearance, which takes the place of the first of them."""
    kept: list[Evidence] = []
    for item in items:
        near = item.widened(SAME_APPEARANCE_S)
        group = [known for known in kept if known.video.id == item.video.id and known.overlaps(near)]
        place = kept.index(group[0]) if group else len(kept)
        kept = [known for known in kept if known not in group]
        group.append(item)
        start_s, end_s = min(one.start_s for one in group), max(one.end_s for one in group)
        kept.insert(place, replace(group[0], start_s=start_s, end_s=end_s))
    return kept
