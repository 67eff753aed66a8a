"""Which parts of the voice a video's own subtitles account for."""

import re
from collections.abc import Iterable, Iterator, Sequence

from agents.speech.windows import Span, outside
from motion.decoding.audio import SAMPLE_RATE
from motion.subtitles.cues import Cue

# Slow speech fills about 8 bytes of text a second, in any script. A title that stays up for long does not.
_FEWEST_BYTES_A_SECOND = 3.0
# Cues are timed loosely, so this much voice may stick out beside them.
_OVERHANG_S = 1.2
_DESCRIPTION = re.compile(r"\[[^\]]*\]|\([^)]*\)|\W")  # such as [speaks French]


def split_by_cover(spans: Sequence[Span], cues: Iterable[Cue]) -> tuple[list[Span], list[Span]]:
    """The spans of voice that have subtitles, and the parts that have none."""
    covers = sorted(_covers(spans, cues))
    covered: list[Span] = []
    bare: list[Span] = []
    for span in spans:
        parts = list(outside(span, covers))
        if parts != [span]:
            parts = [(start, end) for start, end in parts if end - start > _OVERHANG_S * SAMPLE_RATE]
            covered += outside(span, parts)
        bare += parts
    return covered, bare


def _covers(spans: Sequence[Span], cues: Iterable[Cue]) -> Iterator[Span]:
    for cue in cues:
        low, high = round(cue.start_s * SAMPLE_RATE), round(cue.end_s * SAMPLE_RATE)
        voiced_s = sum(max(0, min(end, high) - max(start, low)) for start, end in spans) / SAMPLE_RATE
        if voiced_s and len(_DESCRIPTION.sub("", cue.text).encode()) >= _FEWEST_BYTES_A_SECOND * voiced_s:
            yield low, high
