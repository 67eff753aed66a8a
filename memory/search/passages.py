"""Regroups cues and screens of text into passages short enough for one embedding to stand for."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace

from memory.records import Passage

SHORT_CHARS = 50
LONG_CHARS = 220
MOST_AT_ONCE = 200  # passages of screen text that start while one is up
SLIDE_LINES = 15  # more are prose or code, in which one line is not a fact by itself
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
    title = title_at(screens, passage.middle_s)
    return f"{title}\n{passage.text}" if title else passage.text


def title_at(screens: Sequence[Passage], time_s: float) -> str:
    """`screens` are in order of their start. Of several that are up, the oldest has the title."""
    started = bisect_right(screens, time_s, key=lambda screen: screen.start_s)
    recent = screens[max(0, started - MOST_AT_ONCE) : started]
    return next((screen.title for screen in recent if screen.holds(time_s) and screen.title), "")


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
    enough = SHORT_CHARS // 2 if len(lines) <= SLIDE_LINES else LONG_CHARS // 2
    group: list[str] = []
    for line in lines:
        if sum(len(grouped.strip()) for grouped in group) >= enough:
            yield replace(screen, text="\n".join([title, *group]))
            group = []
        group.append(line)
    yield replace(screen, text="\n".join([title, *group]))
