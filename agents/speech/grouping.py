"""Groups sentences by their voiceprints. Speakers whom earlier steps found keep their sentences."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, pairwise

import numpy as np

from memory.records import Vectors, Voice

# Two sets of sentences are one voice if they are this like each other, as a share of how like themselves.
SAME_VOICE, SAME_VOICE_BY_TURNS = 0.83, 0.91
# Two sentences of one voice, each this long, have a cosine of about a half. Longer ones agree better.
HALF_SURE_S = 0.6
PRIOR_WEIGHT = 4.0  # of that rule, against the measured pairs of sentences, in square seconds
LONGEST_WEIGHT_S = 6.0
SHORTEST_ANCHOR_S = 1.2  # a shorter sentence may join a speaker, but cannot found one
LEAST_SPEAKER_S = 4.0
LEAST_LIKENESS = 0.7  # for a stray sentence to join the nearest speaker
LEAST_CHANGES = 3


@dataclass(frozen=True, eq=False)
class Group:
    """Sums over some sentences, each weighted by its length."""

    rows: tuple[int, ...]
    speaker: str | None
    tracks: frozenset[int]
    weight: float
    squares: float
    expected: float
    vector: Vectors

    @classmethod
    def of(cls, voices: Sequence[Voice], rows: tuple[int, ...] = ()) -> "Group":
        seconds = np.array([voice.seconds for voice in voices])
        weights = seconds.clip(1e-3, LONGEST_WEIGHT_S)
        return cls(
            rows,
            voices[0].speaker,
            frozenset().union(*(voice.tracks for voice in voices)),
            weights.sum(),
            weights @ weights,
            weights @ (seconds / (seconds + HALF_SURE_S)),
            weights @ np.array([voice.vector for voice in voices]),
        )

    def __add__(self, other: "Group") -> "Group":
        return Group(
            self.rows + other.rows,
            self.speaker or other.speaker,
            self.tracks | other.tracks,
            self.weight + other.weight,
            self.squares + other.squares,
            self.expected + other.expected,
            self.vector + other.vector,
        )

    @property
    def cohesion(self) -> float:
        """The mean cosine of its sentences with each other. Noise and music lower it."""
        measured = float(self.vector @ self.vector) - self.squares
        prior = PRIOR_WEIGHT * self.expected / self.weight
        return (measured + prior) / (self.weight**2 - self.squares + PRIOR_WEIGHT)

    def likeness(self, other: "Group") -> float:
        """About 1 for one voice, however noisy. Nothing for voices on microphones of their own."""
        if not self.tracks & other.tracks or (self.speaker and other.speaker):
            return 0.0
        between = float(self.vector @ other.vector) / (self.weight * other.weight)
        return float(between / np.sqrt(max(self.cohesion * other.cohesion, 1e-9)))


def group_voices(voices: Sequence[Voice], known: Sequence[Voice]) -> list[Group]:
    """One group for each speaker. A sentence that is like nobody, and too short to tell, is in none."""
    names = dict.fromkeys(voice.speaker for voice in known)
    earlier = [Group.of([voice for voice in known if voice.speaker == name]) for name in names]
    alone = [Group.of([voice], (row,)) for row, voice in enumerate(voices)]
    groups = _merged([*earlier, *(one for one in alone if one.weight >= SHORTEST_ANCHOR_S)])
    speakers = [group for group in groups if group.speaker or group.weight >= LEAST_SPEAKER_S]
    for one in sorted([*groups, *alone], key=lambda group: -group.weight):
        if not any(one.tracks & speaker.tracks for speaker in speakers):
            speakers.append(one)
    rows: list[list[int]] = [[] for _ in speakers]
    for row, one in enumerate(alone):
        scores = [one.likeness(speaker) for speaker in speakers]
        if max(scores) >= LEAST_LIKENESS:
            rows[int(np.argmax(scores))].append(row)
    return [replace(speaker, rows=tuple(ours)) for speaker, ours in zip(speakers, rows, strict=True) if ours]


def _merged(groups: list[Group]) -> list[Group]:
    """Join the likest two, until no two are one voice."""
    alike = _alike(combinations(groups, 2))
    while alike:
        pair = max(alike, key=alike.__getitem__)
        groups, joined = [group for group in groups if group not in pair], pair[0] + pair[1]
        alike = {key: score for key, score in alike.items() if key[0] not in pair and key[1] not in pair}
        alike |= _alike((group, joined) for group in groups)
        groups.append(joined)
    return groups


def _alike(pairs: Iterable[tuple[Group, Group]]) -> dict[tuple[Group, Group], float]:
    return {(one, other): score for one, other in pairs if (score := one.likeness(other)) >= _bar(one, other)}


def _bar(one: Group, other: Group) -> float:
    """One voice drifts slowly, with its mood and what is behind it. Two people take turns."""
    sides = [row in one.rows for row in sorted(one.rows + other.rows)]
    changes = sum(this != that for this, that in pairwise(sides))
    take_turns = changes >= max(LEAST_CHANGES, min(len(one.rows), len(other.rows)))
    return (
        SAME_VOICE_BY_TURNS if take_turns and min(one.weight, other.weight) >= LEAST_SPEAKER_S else SAME_VOICE
    )
