"""What on-screen text says about a video's subject: headings and plain lines, without the furniture."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

import regex

from agents.structural_memory.titles import TITLE_CHARS
from memory.records import Passage, Span

FURNITURE_SHARE = 0.7
HEADING_S = 8.0
LINE_CHARS = 12
GAP_S = 3.0
SAME_READING = 0.9
_PROSE = regex.compile(r"(?:[\p{L}\p{M}\p{N}'\u2019&%+#-]|[\p{Term}](?![a-z\d])|[ ]|(?<=\d)[.,])+")


@dataclass(frozen=True)
class Slide(Span):
    heading: str
    lines: tuple[str, ...]


def slides_of(screens: Sequence[Passage]) -> list[Slide]:
    """The stretches for which one heading stays at the top. Signs, captions and credits pass too fast."""
    slides: list[Slide] = []
    for screen in screens:
        lines = screen.text.split("\n")
        if (
            not is_prose(lines[0])
            or len(lines[0]) > TITLE_CHARS
            or lines[0][0].islower()
            or lines[0][-1] == ","
        ):
            continue
        slide = Slide(screen.start_s, screen.end_s, lines[0], tuple(filter(is_prose, lines[1:])))
        if slides and _continues(slides[-1], slide):
            last = slides.pop()
            fuller = max(last, slide, key=lambda one: len(one.lines))
            slide = replace(fuller, start_s=last.start_s, end_s=max(last.end_s, slide.end_s))
        slides.append(slide)
    return [slide for slide in slides if slide.length_s >= HEADING_S]


def content_of(screens: Sequence[Passage]) -> Iterator[Passage]:
    """Each screen without its furniture."""
    furniture = _furniture(screens)
    for screen in screens:
        if lines := [line for line in screen.text.split("\n") if line not in furniture]:
            yield replace(screen, text="\n".join(lines))


def lasting_lines(screens: Sequence[Passage], count: int) -> list[str]:
    """The lines of words that are up for longest, which are the least likely to be misread, in order."""
    up_s = {line: s for line, s in _seconds_up(screens).items() if is_prose(line) and len(line) >= LINE_CHARS}
    chosen = sorted(up_s, key=lambda line: -up_s[line])[:count]
    return [line for line in up_s if line in chosen]


def is_prose(line: str) -> bool:
    """Not code, a clock, a file's name or a row of controls."""
    letters = len(regex.findall(r"[\p{L}\p{M}]", line))
    return letters >= max(3, len(line) / 2) and bool(_PROSE.fullmatch(line))


def _continues(last: Slide, slide: Slide) -> bool:
    """A letter may be misread, but "Step 2" does not continue "Step 1"."""
    headings = last.heading.casefold(), slide.heading.casefold()
    numbers = {tuple(regex.findall(r"\d+", heading)) for heading in headings}
    same = len(numbers) == 1 and SequenceMatcher(None, *headings).ratio() >= SAME_READING
    return same and slide.start_s - last.end_s <= GAP_S


def _furniture(screens: Sequence[Passage]) -> set[str]:
    """Lines that stay while most others come and go, as a menu or a logo does."""
    up_s = _seconds_up(screens)
    shown_s = max((screen.end_s for screen in screens), default=0) - (screens[0].start_s if screens else 0)
    staying = {line for line, seconds in up_s.items() if seconds >= FURNITURE_SHARE * shown_s}
    leaving = up_s.keys() - staying - set(screens[-1].text.split("\n") if screens else ())
    return staying if len(leaving) >= len(staying) else set()


def _seconds_up(screens: Sequence[Passage]) -> dict[str, float]:
    up_s: dict[str, float] = defaultdict(float)
    for screen in screens:
        for line in dict.fromkeys(screen.text.split("\n")):
            up_s[line] += screen.length_s
    return up_s
