"""What a tool gives back."""

from collections.abc import Sequence
from dataclasses import dataclass

from agents.question import Evidence


class ToolError(ValueError):
    """The arguments cannot be served. The message tells the caller what to change."""


@dataclass(frozen=True)
class Result:
    summary: str
    """Holds the counts and totals, so that no model has to work them out."""
    evidence: Sequence[Evidence] = ()
    covered: float = 1.0
    """The share of the range that the result speaks for."""
