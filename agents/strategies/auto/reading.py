"""Reads speech and screen text around a passage. A sentence seldom names its own subject."""

from collections.abc import Sequence
from itertools import takewhile
from string import ascii_uppercase

from agents.footage import Footage
from agents.options import denial, option_named
from agents.question import Answer, Question
from memory.records import Hit, Passage, Span
from memory.search.terms import terms_of

REACH_S = 20.0
UNDER_ONE_SLIDE_S = 45.0


def section_around(footage: Footage, passage: Hit) -> Span:
    """The time for which the screen keeps its title, or with no such screen, the seconds on either side."""
    moment = Span(passage.middle_s, passage.middle_s).widened(UNDER_ONE_SLIDE_S)
    screens = footage.library.contents.texts(footage.video.id, "screen", moment)
    here = next((index for index, screen in enumerate(screens) if screen.holds(passage.middle_s)), None)
    if here is None or not (title := screens[here].title):
        return passage.widened(REACH_S).within(footage.span)
    *_, first = takewhile(lambda screen: screen.title == title, screens[here::-1])
    *_, last = takewhile(lambda screen: screen.title == title, screens[here:])
    section = Span(first.start_s, last.end_s).within(moment)
    return Span(min(section.start_s, passage.start_s), max(section.end_s, passage.end_s)).within(footage.span)


def heading_at(footage: Footage, time_s: float) -> str:
    screens = footage.library.contents.texts(footage.video.id, "screen", Span(time_s, time_s + 1e-3))
    return screens[0].title if screens else ""


def as_stated(answer: Answer, question: Question, quotes: Sequence[str]) -> Answer:
    """A small reader may pick an option that the text never states, over the only one that it does."""
    text, options = " ".join(quotes), question.options
    if not answer.choice or denial(options) is not None or (stated := option_named(text, options)) is None:
        return answer
    own = terms_of(question.option(answer.choice)) - terms_of(options[stated])
    return answer if not own or own & terms_of(text) else Answer(options[stated], ascii_uppercase[stated])


def source_of(answer: str, question: str, footage: Footage, section: Span) -> Passage | None:
    """The cue or line that holds the most of what the answer adds to the question."""
    added = terms_of(answer) - terms_of(question)
    lines: Sequence[Passage] = [
        Passage(text.start_s, text.end_s, kind, line)
        for kind in ("speech", "screen")
        for text in footage.library.contents.texts(footage.video.id, kind, section)
        for line in (text.text.splitlines() if kind == "screen" else [text.text])
    ]

    def weight(line: Passage) -> int:
        """Short words are mostly grammar."""
        return sum(
            len(term) > 3 or not term.isalpha() or not term.isascii() for term in added & terms_of(line.text)
        )

    best = max(lines, key=weight, default=None)
    return best if best and weight(best) else None
