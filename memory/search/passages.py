"""Regroups cues and screens of text into passages short enough for one embedding to stand for."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace

from memory.records import Passage

SHORT_CHARS = 50
LONG_CHARS = 220
PAUSE_S = 3.0
SENTENCE_ENDS = tuple(".?!\u3002\uff1f\uff01")


def split_for_retrieval(texts: Sequence[Passage]) -> list[Passage]:
    """`texts` are of one kind, in order of time."""
    if texts and texts[0].kind == "speech":
        return list(_sentences(texts))
    if texts and texts[0].kind == "screen":
        return [part for text in texts for part in _lines(text)]
    return list(texts)


def under_title(passage: Passage, screens: Sequence[Passage]) -> str:
    """The text to embed. A speaker says "it", and the slide says what that is."""
    shown = screens[max(0, bisect_right(screens, passage.middle_s, key=lambda screen: screen.start_s) - 1) :][
        :1
    ]
    return "\n".join([*(s.title for s in shown if s.title and s.holds(passage.middle_s)), passage.text])


def _sentences(cues: Sequence[Passage]) -> Iterator[Passage]:
    current = cues[0]
    for cue in cues[1:]:
        finished = len(current.text) >= SHORT_CHARS and current.text.endswith(SENTENCE_ENDS)
        if finished or len(current.text) >= LONG_CHARS or cue.start_s - current.end_s > PAUSE_S:
            yield current
            current = cue
        else:
            current = replace(current, end_s=max(current.end_s, cue.end_s), text=f"{current.text} {cue.text}")
    yield current


def _lines(screen: Passage) -> Iterator[Passage]:
    """A few lines at a time, each group under the screen's first line, which is usually its title."""
    title, *lines = screen.text.split("\n")
    group: list[str] = []
    for line in lines:
        if sum(map(len, group)) >= SHORT_CHARS // 2:
            yield replace(screen, text="\n".join([title, *group]))
            group = []
        group.append(line)
    yield replace(screen, text="\n".join([title, *group]))
