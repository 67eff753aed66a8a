"""Finds the names, numbers and times in an answer that its evidence neither holds nor implies."""

import calendar
import re
from collections.abc import Iterator, Sequence
from itertools import combinations

from textblob.en import lexicon

from agents.numbers import SPELT
from agents.question import Evidence
from agents.stems import lacking
from agents.strategies.times import AMOUNT, CLOCK, in_digits, readings, seconds
from memory.search.terms import terms_of

SLACK_S, SLACK_SHARE = 2.0, 0.15
# "One" is as often a pronoun.
NUMBERS = {word: str(number) for word, number in SPELT.items() if number != 1}
DATES = {name.lower() for name in (*calendar.month_name, *calendar.day_name)} - {"", "may"}
_POSITION = re.compile(
    r"\b(?:at|from|to|until|till|by|after|before|between|and|around)\W+(?:about )?$|[-\u2013]$"
)
_DATE = re.compile(r"\b\d{1,4}[-/]\d\d?[-/]\d{2,4}\b")
_QUOTE = re.compile(r'["\u201c]((?:[^"\u201d\s]+ ){3,}[^"\u201d\s]+)["\u201d]')  # of four words or more
_NAME = re.compile(r"(?:(?<=[\w,;)] )|(?<=\b[A-Z]\. )|(?<=\bDr\. ))(?<!\bMr )[A-Z][a-z]{2,}")


def unsupported(
    answer: str,
    known: Sequence[str],
    cited: Sequence[Evidence],
    *,
    names: bool = True,
    numbers: bool = True,
    who: bool = False,
) -> list[str]:
    """`known` is all the text that the answer could draw on. Times may also follow from `cited`.

    With `who`, the question asks for a person, so the first word may be a name.
    """
    text = " ".join(known)
    terms, written = terms_of(text), in_digits(text)
    terms |= {NUMBERS[word] for word in re.findall(r"[a-z-]+", written) if word in NUMBERS}
    rest = re.sub(rf"{CLOCK}|{AMOUNT}", " ", in_digits(answer))
    claims = list(_times(in_digits(answer), written, cited))
    claims += [date for date in _DATE.findall(answer) if not _numbers(date) <= _numbers(text)]
    claims += [
        quote for quote in _QUOTE.findall(answer) if len(terms_of(quote) & terms) < len(terms_of(quote)) / 2
    ]
    if numbers:
        stated = [
            word
            for word in re.findall(r"\d(?:[\d,.]*\d)?|[a-z-]+", rest)
            if word[0].isdigit() or word in NUMBERS
        ]
        allowed = terms | {str(len(cited))}
        claims += [one for one in stated if re.sub(r"\D", "", NUMBERS.get(one, one)) not in allowed]
    if names:
        stated = [
            *_NAME.findall(answer),
            *(filter(_is_only_a_name, re.findall(r"^[A-Z][a-z]{2,}\b", answer)) if who else ()),
            *(word for word in re.findall(r"[A-Z]\w+", answer) if word.lower() in DATES),
        ]
        claims += lacking(stated, terms)
    return list(dict.fromkeys(claims))


def _is_only_a_name(word: str) -> bool:
    """Any word has a capital at the start of an answer."""
    return word in lexicon and word.lower() not in lexicon


def _numbers(text: str) -> set[int]:
    return set(map(int, re.findall(r"\d{1,4}", text)))


def _times(answer: str, known: str, cited: Sequence[Evidence]) -> Iterator[str]:
    def shown(written: str) -> bool:
        return any(s.overlaps(item.widened(SLACK_S)) for item in cited for s in readings(written, item.video))

    stated = {
        _digits(one) for one in re.findall(rf"{CLOCK}|(?<=at )\d\d?(?:\.\d\d)?|\d\d?(?= o'clock)", known)
    }
    for written in re.findall(CLOCK, answer):
        if not (shown(written) or _digits(written) in stated):
            yield written
    edges_s = sorted({edge for item in cited for edge in (item.start_s, item.end_s)})
    lengths_s = [later - earlier for earlier, later in combinations(edges_s, 2)]
    lengths_s += [sum(item.length_s for item in cited), *map(seconds, re.findall(AMOUNT, known))]
    for found in re.finditer(AMOUNT, answer):
        amount_s = seconds(found[0])
        measured = any(abs(amount_s - one) <= max(SLACK_S, SLACK_SHARE * one) for one in lengths_s)
        if not (measured or (_POSITION.search(answer[: found.start()]) and shown(found[0]))):
            yield found[0]


def _digits(written: str) -> str:
    return re.sub(r"\D", "", written.replace(":00", ""))
