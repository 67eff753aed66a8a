"""Where chapters begin: the division of a video whose parts are each most alike within themselves."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from agents.llm.prompt import thinned
from memory.records import Span, Vectors

SHORTEST_S = 12.0
WORTH_S = 6.0
"""A new chapter must take away this much scatter: squared distances from its mean, times seconds."""
ABOVE_NOISE = 2.0
"""And this many times what it would take away at a place where nothing new begins."""
MOST_EDGES = 1200

Table = NDArray[np.float64]


@dataclass(frozen=True)
class Signal:
    """Something that changes in time. Each vector lasts for its span, and between spans there is none."""

    spans: Sequence[Span]
    vectors: Vectors
    weight: float
    """The most that it counts for."""
    grain_s: float | None = None
    """If it changes from most stretches of this length to the next, that is noise, and it counts for less."""

    def products(self, edges_s: Table) -> Table:
        """The inner products of its integrals, weighted."""
        noise = self._noise(edges_s[-1], self.grain_s) if self.grain_s else 0.0
        sums = self._integrals(edges_s)
        return self.weight / max(1, self.weight * ABOVE_NOISE * noise / WORTH_S) * sums @ sums.T

    def _noise(self, end_s: float, grain_s: float) -> float:
        """The scatter that parting two calm neighbours takes away."""
        means = np.diff(self._integrals(np.arange(0, end_s, grain_s)), axis=0) / grain_s
        steps = np.square(np.diff(means[means.any(axis=1)], axis=0)).sum(axis=1) * grain_s / 2
        return float(np.quantile(steps, 0.25)) if len(steps) else np.inf

    def _integrals(self, edges_s: Table) -> Table:
        """From the first edge to each."""
        sums = np.zeros((len(edges_s), self.vectors.shape[1]))
        for span, vector in zip(self.spans, self.vectors, strict=True):
            first, last = np.searchsorted(edges_s, [span.start_s, span.end_s], "right")
            seconds = np.diff(edges_s[max(first - 1, 0) : last + 1].clip(span.start_s, span.end_s))
            sums[max(first, 1) : last + 1] += np.outer(seconds, vector)
        return sums.cumsum(axis=0)


def divide(
    whole: Span, signals: Sequence[Signal], edges_s: Sequence[Sequence[float]], most: int
) -> list[Span]:
    """At most `most` spans that tile `whole`. `edges_s` are where one may begin, the best kind first."""
    edges = np.array([whole.start_s, *_candidates(whole, edges_s), whole.end_s])
    products = sum((signal.products(edges) for signal in signals), np.zeros((len(edges), len(edges))))
    lengths_s, own = edges - edges[:, np.newaxis], products.diagonal()
    explained = (own + own[:, np.newaxis] - 2 * products) / lengths_s.clip(SHORTEST_S)

    def path(price: float, shortest_s: float) -> list[int]:
        return _best_path(np.where(lengths_s < shortest_s, -np.inf, explained - price))

    price, shortest_s = WORTH_S, SHORTEST_S
    while len(chosen := path(price, shortest_s)) - 1 > most:
        if len(path(price * 1.1, shortest_s)) - 1 > most / 2:
            price *= 1.1
        else:  # changes of one size, as in a deck of slides, would all be lost at once
            shortest_s *= 1.1
    return [Span(float(start_s), float(end_s)) for start_s, end_s in pairwise(edges[chosen])]


def _candidates(whole: Span, kinds: Sequence[Sequence[float]]) -> list[float]:
    """An edge gives way to one of a better kind nearby, so that a chapter begins on its slide or cut."""
    taken: list[float] = []
    for kind in kinds:
        better, inner = np.array(taken), whole.widened(-SHORTEST_S)
        free = [s for s in sorted(set(kind)) if inner.holds(s) and not (np.abs(better - s) < 1.5).any()]
        taken += thinned(free, min(MOST_EDGES * 2 // 3, MOST_EDGES - len(taken)))
    return sorted(taken)


def _best_path(worth: Table) -> list[int]:
    """The edges from first to last whose steps are worth most together."""
    best, before = np.zeros(len(worth)), np.zeros(len(worth), int)
    for edge in range(1, len(worth)):
        totals = best[:edge] + worth[:edge, edge]
        best[edge], before[edge] = totals.max(), totals.argmax()
    path = [len(worth) - 1]
    while path[-1]:
        path.append(int(before[path[-1]]))
    return path[::-1]
