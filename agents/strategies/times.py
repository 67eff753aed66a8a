"""Reads the times that a question names, such as "at 12:30", "at 9 pm" or "in the last two minutes"."""

import re
from datetime import time

from agents.numbers import SPELT
from memory.records import Span, Video

INSTANT_S = 2.0
# Where "12:30" fits both readings, it is a time of day only in a recording longer than a lecture.
ALL_DAY_S = 7200.0
_UNITS_S = {"s": 1, "m": 60, "h": 3600}
_HALF = r"\s*[ap]\.?m\b"
CLOCK = rf"(?<![\d:.])(?:\d{{1,3}}(?::[0-5]\d){{1,2}}(?:\.\d+)?(?![\d:])(?:{_HALF})?|\d{{1,2}}{_HALF})"
_UNIT = r"(?:s|secs?|seconds?|mins?|minutes?|h|hours?)\b"
_NUMBER = r"\d{1,6}(?:\.\d+)?"
AMOUNT = rf"{_NUMBER}[ -]?{_UNIT}(?:\s+(?:and\s+)?{_NUMBER} ?{_UNIT})*"
# "10 minutes of simmering" is a length in the video's story, and no position.
_OF_THE_VIDEO = (
    r"(?!\s+of (?!(?:the |this |my |that )?(?:video|clip|film|movie|recording|footage|audio|it)\b))"
)
_TIME = rf"(?:{CLOCK}|(?>{AMOUNT}){_OF_THE_VIDEO})"
_RANGE = re.compile(
    rf"\b(?:from|between)\s+({_TIME}|{_NUMBER})\s*(?:to|and|until|-)\s*({_TIME})|({CLOCK})\s*[-\u2013]\s*({CLOCK})"
)
_EDGE = re.compile(rf"\bthe (first|opening|last|final) ({AMOUNT}|minute\b)")
_SIDE = re.compile(rf"\b(after|since|before|until) ({_TIME})")
_POINT = re.compile(
    rf"\b(?:at|around|near) (?:about |around )?({_TIME})"
    rf"|\b(?:(?:at|around|near) )?the ({_TIME}) (?:mark|point)\b"
    rf"|({AMOUNT}) into\b|({AMOUNT}) in(?=\s*[,.?]|$)|\b((?:minute|second) \d+)\b"
)
# After a determiner or a name, a clock time is part of a name too: "the 9:15 train", "John 3:16".
_BARE = re.compile(rf"(\b(?i:the|an?|my|our|your|his|her|their|that|this) |\s[A-Z]\w+ )?({CLOCK})")


def in_digits(text: str) -> str:
    """In lower case, with "two minutes" as "2 minutes"."""
    return re.sub(
        r"[a-z-]+(?= (?:second|minute|hour))", lambda word: str(SPELT.get(word[0], word[0])), text.lower()
    )


def named_span(question: str, video: Video) -> Span | None:
    """The part of a video that a question names. A clock time may lie outside the video."""
    text, duration_s = in_digits(question), video.info.duration_s
    span = _range_in(text, video) or _instants_in(question, text, video)
    # "Why bake it from 40 to 50 minutes?" is not about a shorter video's fortieth minute.
    return None if span and span.start_s >= duration_s and not re.search(CLOCK, text) else span


def without_times(question: str) -> str:
    """What is left to look for, once the scope is narrowed."""
    text = in_digits(question)
    for pattern in (_RANGE, _EDGE, _SIDE, _POINT):
        text = pattern.sub("", text)
    return " ".join(re.sub(CLOCK, "", text).split())


def readings(written: str, video: Video) -> list[Span]:
    """What a written time can mean, the likelier first: a position, or a time of day."""
    of_day = _time_of_day(written, video)
    if re.search(_HALF, written):
        return [of_day] if of_day else []
    position = Span(seconds(written), seconds(written))
    if not (of_day and of_day.widened(INSTANT_S).overlaps(video.span)):
        return [position]
    likelier = position.start_s <= video.info.duration_s <= ALL_DAY_S
    return [position, of_day] if likelier else [of_day, position]


def seconds(written: str) -> float:
    if ":" in written:
        return sum(float(part) * 60**power for power, part in enumerate(reversed(written.split(":"))))
    if amounts := re.findall(rf"({_NUMBER})[ -]?([smh])", written):
        return sum(float(number) * _UNITS_S[unit] for number, unit in amounts)
    unit, _, number = written.partition(" ")
    return float(number or 1) * _UNITS_S[unit[0]]


def _time_of_day(written: str, video: Video) -> Span | None:
    found = re.fullmatch(r"(\d\d?)(?::(\d\d))?(?::(\d\d))?\s*(?:([ap])\.?m)?", written)
    if not (found and video.recorded_at and int(found[1]) < 24):
        return None
    hour = int(found[1]) % 12 + 12 * (found[4] == "p") if found[4] else int(found[1])
    start_s = video.position_at(time(hour, int(found[2] or 0), int(found[3] or 0)))
    return Span(start_s, start_s + (0 if found[3] else 60))


def _range_in(text: str, video: Video) -> Span | None:
    duration_s = video.info.duration_s
    if found := _RANGE.search(text):
        first, second = filter(None, found.groups())
        if re.fullmatch(_NUMBER, first):  # "between 10 and 20 seconds", "from 9 to 10 pm"
            first = re.sub(rf"{_NUMBER}(?::\d\d)*", first, second, count=1) + ":00" * (
                ":" in second and second[-1].isdigit()
            )
        elif (half := re.search(_HALF, second)) and not re.search(_HALF, first) and ":" in first:
            first += half[0]
        ends_s = sorted(span.start_s for written in (first, second) for span in readings(written, video)[:1])
        return Span(*ends_s) if len(ends_s) == 2 else None
    if found := _EDGE.search(text):
        length_s = seconds(found[2])
        return (
            Span(0, length_s) if found[1] in ("first", "opening") else Span(duration_s - length_s, duration_s)
        )
    if (found := _SIDE.search(text)) and (meant := readings(found[2], video)):
        time_s = meant[0].start_s
        return Span(time_s, max(duration_s, time_s)) if found[1] in ("after", "since") else Span(0, time_s)
    return None


def _instants_in(question: str, text: str, video: Video) -> Span | None:
    written = [next(filter(None, found.groups())) for found in _POINT.finditer(text)]
    spans = [span for one in written for span in readings(one, video)[:1]]
    if not written:  # a bare clock time, in any language
        bare = [one for before, one in _BARE.findall(question) if not before]
        spans = [s for one in bare for s in readings(one, video)[:1] if s.widened(1e-3).overlaps(video.span)]
    if not spans:
        return None
    span = Span(min(span.start_s for span in spans), max(span.end_s for span in spans))
    return span.widened(INSTANT_S / 2) if not spans[0].length_s else span
