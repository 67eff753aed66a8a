"""Answers from speech and screen text, where they bear on the question."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from string import ascii_uppercase

from scipy.special import expit

from agents.footage import Footage, IndexScores
from agents.inquiry import Inquiry
from agents.notes import INTRODUCTIONS, when
from agents.options import denial, option_named
from agents.question import Answer, Evidence, Finding, Question
from agents.strategies.auto.fixed.timing import stated
from agents.strategies.support import unsupported
from agents.strategies.wording import SPEECH, WRITING, Wording, content_words
from agents.tools.find_all import Appearances, log_odds, mentions
from agents.tools.read import texts_in
from agents.tools.sections import ranked_sections
from memory.records import Passage, TextKind
from memory.search.terms import terms_of

# What a small model reads at once. It bounds the time that a dense screen can take.
SPEECH_CHARS, SCREEN_CHARS = 1200, 500
# The index's score from which text is taken to be about the question: if it asks for text, and if it does not.
RELATED, CLOSE = 0.25, 0.5
STEM = 4
LEAN_TO_NO = 0.0


@dataclass(frozen=True)
class Reading:
    footage: Footage
    best: Passage
    texts: Sequence[Passage]
    score: float

    @property
    def notes(self) -> list[str]:
        parts = {kind: [t.text for t in self.texts if t.kind == kind] for kind in ("screen", "speech")}
        joined = {"screen": "\n".join(parts["screen"]), "speech": " ".join(parts["speech"])}
        return [f'{INTRODUCTIONS[kind]}: "{joined[kind]}"' for kind in INTRODUCTIONS if joined[kind]][::-1]


async def from_text(inquiry: Inquiry, wording: Wording, scores: Sequence[IndexScores]) -> Finding | None:
    """None if the answer is to be sought in the pictures."""
    blind = not any(footage.video.info.has_video for footage in inquiry.scope)
    topic = [word for word in content_words(wording.text) if not (SPEECH.match(word) or WRITING.match(word))]
    reading = await asyncio.to_thread(_gather, scores)
    spoken = reading is not None and any(text.kind == "speech" for text in reading.texts)
    if not reading:
        silent = blind or (wording.about_speech and not wording.things)
        return _unsaid(inquiry, wording, "No speech was found") if silent else None
    share = _share(topic, reading.notes)
    inquiry.note(
        "read", f"The text holds {share:.0%} of the words", reading.footage, reading.best, reading.score
    )
    asked = blind or (wording.about_speech and spoken)
    if asked and wording.about_speech and not topic and wording.form == "words":
        return await _verbatim(inquiry, wording, reading)
    if not asked:
        wanted = wording.about_speech or wording.about_writing
        if reading.score < (RELATED if wanted else CLOSE) or (
            not wanted and share < 0.5 and reading.best.kind == "screen"
        ):
            return None
        if (
            not wanted
            and wording.form in ("yes_no", "time", "duration", "count", "videos")
            and wording.about_sight
        ):
            return None
    elif (
        topic
        and not share
        and reading.score < RELATED
        and (wording.form != "words" or " about " in wording.text)
    ):
        return _unsaid(inquiry, wording, f'I found no mention of "{" ".join(topic)}"')
    if wording.form == "yes_no":
        return await _yes_or_no(inquiry, wording, reading, share, decides=asked)
    if (asked or wording.about_speech or wording.about_writing) and (
        found := await _mentioned(inquiry, wording, reading, topic)
    ):
        return found
    return await _in_words(inquiry, wording, reading, decides=asked)


def _gather(scores: Sequence[IndexScores]) -> Reading | None:
    """All the text of a scope that has little, or else that of the likeliest section."""
    sections = ranked_sections(scores)
    if not sections:
        return None
    section = sections[0]
    footage, hits = section.index_scores.footage, section.index_scores.passages
    best = Passage(
        section.passage.start_s, section.passage.end_s, _kind(section.passage.source), section.passage.text
    )
    speech = texts_in(footage, footage.span, ["speech"])
    if sum(len(text.text) for text in speech) > SPEECH_CHARS:
        near = sorted(
            texts_in(footage, section.span, ["speech"]), key=lambda t: abs(t.middle_s - best.middle_s)
        )
        speech = sorted(_fitting(near, SPEECH_CHARS), key=lambda text: text.start_s)
    screens = texts_in(footage, section.span, ["screen"])
    if sum(len(text.text) for text in screens) > SCREEN_CHARS:
        matching = {
            h.text: Passage(h.start_s, h.end_s, "screen", h.text)
            for h in hits
            if h.source == "screen" and h.overlaps(section.span)
        }
        screens = _fitting(list(matching.values()), SCREEN_CHARS)
    return Reading(footage, best, [*screens, *speech], max(one.passage.score for one in sections))


def _kind(source: str) -> TextKind:
    return "speech" if source == "speech" else "screen"


def _fitting(texts: Sequence[Passage], room: int) -> list[Passage]:
    """The first ones. The very first is cut to fit."""
    kept: list[Passage] = []
    for text in texts:
        if len(text.text) > room and kept:
            break
        kept.append(replace(text, text=text.text[:room]))
        room -= len(text.text)
    return kept


def _share(topic: Sequence[str], notes: Sequence[str]) -> float:
    stems = {term[:STEM] for term in terms_of(" ".join(notes))}
    return sum({term[:STEM] for term in terms_of(word)} <= stems for word in topic) / max(1, len(topic))


def _cited(inquiry: Inquiry, reading: Reading, text: Passage) -> Evidence:
    return inquiry.cite(reading.footage, text, text.text, source=text.kind)


def _unsaid(inquiry: Inquiry, wording: Wording, why: str) -> Finding:
    where = when(inquiry.scope[0].span) if len(inquiry.scope) == 1 else f"in {len(inquiry.scope)} videos"
    if wording.form == "yes_no":
        return Finding.nothing("no", f"No. {why} {where}.", 0.85)
    return Finding.nothing("not_found", f"{why} {where}.", 0.8)


async def _verbatim(inquiry: Inquiry, wording: Wording, reading: Reading) -> Finding | None:
    """What is said: its first or last words, or all of it if that is short."""
    cues = await asyncio.to_thread(texts_in, reading.footage, reading.footage.span, ["speech"])
    if edge := re.search(r"\b(?:(first|start|beginning)|last|end)\b", wording.text):
        cues = cues[:2] if edge[1] else cues[-2:]
    said = " ".join(cue.text for cue in cues)
    if len(said) > SPEECH_CHARS:
        return None
    answer = await inquiry.reason([f'Said: "{said}"']) if inquiry.question.options else Answer(f'"{said}"')
    whole = Passage(cues[0].start_s, cues[-1].end_s, "speech", said)
    return Finding(answer, [_cited(inquiry, reading, whole)], confidence=0.8)


async def _mentioned(
    inquiry: Inquiry, wording: Wording, reading: Reading, topic: Sequence[str]
) -> Finding | None:
    """When, or how often, something is said or written. "When is the exam?" asks for what is said instead."""
    about_saying = wording.about_speech or wording.about_writing
    if wording.form == "words" or not about_saying or (inquiry.question.options and wording.form != "count"):
        return None
    if wording.form == "count" and not re.search(r"\b(?:times|often)\b", wording.text):
        return None
    after = re.split(rf"{SPEECH.pattern}(?: about| the word)?", wording.text)[-1]
    words = " ".join(word for word in content_words(after) if word in topic) or " ".join(topic)
    found = await asyncio.to_thread(mentions, inquiry, words, reading.best.kind)
    if wording.form == "duration" and not wording.text.startswith(("how long do", "how long did")):
        return None
    finding = stated(inquiry, wording, Appearances(found or [_cited(inquiry, reading, reading.best)]))
    return replace(finding, confidence=0.85 if found else 0.55)


async def _yes_or_no(
    inquiry: Inquiry, wording: Wording, reading: Reading, share: float, *, decides: bool
) -> Finding | None:
    said = await inquiry.team.reasoner.affirms(inquiry.meter, wording.sentence, reading.notes)
    odds = log_odds(said.yes) + LEAN_TO_NO + 3 * (share - 0.5)
    inquiry.note(
        "reflect", f"The text says yes by {said.yes:.2f}", reading.footage, reading.best, float(expit(odds))
    )
    citation, confidence = _cited(inquiry, reading, reading.best), float(expit(abs(odds)))
    quoted = f'{inquiry.place(citation)}: "{" ".join(citation.text.split())}"'
    if odds > 0 and (
        decides or wording.about_speech or wording.about_writing or reading.best.kind == "speech"
    ):
        return Finding(Answer(f"Yes. It comes up {quoted}"), [citation], "yes", confidence)
    return (
        Finding(Answer(f"No. The nearest passage is {quoted}"), [citation], "no", confidence)
        if decides
        else None
    )


async def _in_words(inquiry: Inquiry, wording: Wording, reading: Reading, *, decides: bool) -> Finding | None:
    reasoner, meter, notes = inquiry.team.reasoner, inquiry.meter, reading.notes
    question = replace(inquiry.question, text=wording.sentence)
    inquiry.note("reason", f"Reading {sum(map(len, notes))} characters", reading.footage, reading.best)
    answer = as_stated(await reasoner.conclude(meter, question, notes), question, notes)
    source = _source_of(answer.text, question.text, reading.texts)
    citation = _cited(inquiry, reading, source or reading.best)
    claims = [] if answer.choice else unsupported(answer.text, [*notes, question.text], [])
    declines = re.search(
        r"\b(?:not (?:\w+ )?(?:mention|specif|provid|state|given)\w*|no (?:information|mention))", answer.text
    )
    if not (claims or declines) and (source or decides):
        sureness = (answer.likelihood or 0.8) ** 2 * (1 if source else 0.5)
        return Finding(answer, [citation], confidence=sureness)
    if claims:
        inquiry.note("check", f"The evidence does not hold: {', '.join(claims)}.")
    if not decides:
        return None
    nearest = _cited(inquiry, reading, reading.best)
    text = f'I could not tell. The nearest passage is {inquiry.place(nearest)}: "{nearest.text}"'
    return Finding.nothing("unknown", text, 0.3)


def as_stated(answer: Answer, question: Question, notes: Sequence[str]) -> Answer:
    """A small reader may pick an option that the text never states, over the only one that it does."""
    text, options = " ".join(notes), question.options
    if not answer.choice or denial(options) is not None or (named := option_named(text, options)) is None:
        return answer
    own = terms_of(question.option(answer.choice)) - terms_of(options[named])
    return answer if not own or own & terms_of(text) else Answer(options[named], ascii_uppercase[named])


def _source_of(answer: str, question: str, texts: Sequence[Passage]) -> Passage | None:
    """The cue or line that holds the most of what the answer adds to the question."""
    added = terms_of(" ".join(content_words(answer))) - terms_of(question)
    lines = [replace(text, text=line) for text in texts for line in text.text.splitlines()]
    best = max(lines, key=lambda line: len(added & terms_of(line.text)), default=None)
    return best if best and added & terms_of(best.text) else None
