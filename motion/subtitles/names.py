"""Finds speakers' names in subtitles: in WebVTT's voice tags, or written before nearly every cue."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from motion.subtitles.markup import VOICE, tagged_lines

LONGEST_NAME = 255
_LABEL = re.compile(r"((?:[^\s:!?\"]{1,40} ){0,4}[^\s:!?\"]{1,40}): \S")
_LABELLED_SHARE, _RECURRING_SHARE = 0.6, 0.5


def voiced_parts(body: str) -> Iterator[tuple[str, str | None]]:
    """The plain lines of an SRT or WebVTT cue, cut where the voice changes, each with its speaker."""
    before, *rest = VOICE.split(body)
    lead = tagged_lines(before)
    if not rest or any(map(str.isalnum, lead)):  # and not the dash before a line of dialogue
        yield lead, None
    for tag, said in zip(rest[::2], rest[1::2], strict=True):
        name, lines = name_of(tagged_lines(tag)), tagged_lines(said).removesuffix("\n-")
        yield f"{name}: {lines}" if name and lines else lines, name


def name_of(field: str) -> str | None:
    return " ".join(field.split())[:LONGEST_NAME] or None


def written_names(texts: Sequence[str]) -> list[str | None]:
    """As meeting software writes them, "Ann Lee: Hello". An odd "Note: ..." or "Step 2: ..." is no name."""
    labels = [found[1] if (found := _LABEL.match(text)) else None for text in texts]
    counts = Counter(filter(None, labels))
    recurring = sum(count for count in counts.values() if count > 1)
    are_names = (
        counts.total() >= _LABELLED_SHARE * len(texts) and recurring >= _RECURRING_SHARE * counts.total()
    )
    return labels if are_names else [None] * len(texts)
