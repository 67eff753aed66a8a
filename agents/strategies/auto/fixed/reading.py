"""Answers from speech and screen text, where they bear on the question."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace
from string import ascii_uppercase

from scipy.special import expit

from agents.footage import IndexScores
from agents.inquiry import Inquiry
from agents.llm.output import log_odds
from agents.notes import when
from agents.options import denial, option_named
from agents.question import Answer, Evidence, Finding, Question
from agents.strategies.auto.fixed.excerpt import Excerpt, excerpts_of
from agents.strategies.auto.fixed.quoting import (
    all_that_is_said,
    all_that_is_written,
    all_that_they_say,
    next_words,
    said_about,
)
from agents.strategies.auto.fixed.speakers import Speech, about_speakers, asked_of, listed
from agents.strategies.auto.fixed.timing import stated
from agents.strategies.support import unsupported
from agents.strategies.wording import Wording
from agents.strategies.wording.words import SPEECH, content_words
from agents.tools.appearances import Appearances
from agents.tools.mentions import mentions
from memory.records import Passage
from memory.search.terms import terms_of

# The index's score from which text bears on a question: one that asks for text, and one that does not.
RELATED, CLOSE = 0.25, 0.45
SHARE_WEIGHT = 3.0  # in log-odds of a yes, for holding all of the question's words rather than none
_IN_WORDS = ("words", "count", "duration")
_BESIDE = re.compile(r"^what .*\b(?:say|said) (?:right |just )?(after|before)\b")
_ABOUT = re.compile(r"^what (?:\w+ ){0,4}sa(?:y|id|ys|ying) (?:about|of|on)\b")
_DECLINES = re.compile(r"\b(?:not (?:\w+ )?(?:mention|specif|provid|state|given)|no (?:information|mention))")


async def from_text(inquiry: Inquiry, wording: Wording, scores: Sequence[IndexScores]) -> Finding | None:
    """None if the answer is to be sought in the pictures."""
    speech = await asyncio.to_thread(Speech.for_question, inquiry, wording)
    if asked := asked_of(inquiry, wording, speech):
        return await _from_speaker(inquiry, *asked, scores)
    if finding := await asyncio.to_thread(about_speakers, inquiry, wording, speech, scores):
        return finding
    hits = [hit for one in scores for hit in one.passages if hit.source != "page"]
    score, spoken = max((hit.score for hit in hits), default=0.0), any(hit.source == "speech" for hit in hits)
    blind = not any(footage.video.info.has_video for footage in inquiry.scope)
    asks_for_text = wording.about_speech or wording.about_writing
    only_text = blind or (wording.about_speech and not wording.about_writing)
    if only_text and not spoken and score < RELATED:
        speaker = not wording.things or re.search(r"\b(?:he|she|they|anyone|anybody|someone)\b", wording.text)
        return _unsaid(inquiry, wording, "No speech was found") if blind or speaker else None
    if only_text and not wording.topic and wording.form == "words" and spoken:
        return await all_that_is_said(inquiry, wording)
    if (
        wording.about_writing
        and not wording.topic
        and (finding := await all_that_is_written(inquiry, wording))
    ):
        return finding
    # An answer in words is checked against the text afterwards, so a talk may be tried on a weaker match.
    least = RELATED if asks_for_text or (spoken and wording.form in _IN_WORDS) else CLOSE
    if not only_text and (score < least or wording.about_sight):
        return None
    if (asks_for_text or only_text) and (
        finding := await asyncio.to_thread(_by_mentions, inquiry, wording, score, only_text)
    ):
        return finding
    if not (excerpts := await asyncio.to_thread(excerpts_of, scores)):
        return None
    excerpt = excerpts[0]
    share = excerpt.share_of(wording.topic)
    inquiry.note("read", f"The text holds {share:.0%} of the words", excerpt.footage, excerpt.best, score)
    if not (only_text or asks_for_text) and _pictures_win(wording, excerpt, scores, score):
        return None
    return await _from_excerpts(inquiry, wording, excerpts, only_text)


async def _from_speaker(
    inquiry: Inquiry, theirs: Speech, wording: Wording, scores: Sequence[IndexScores]
) -> Finding:
    """Nobody else's words are quoted, or given to a model."""
    names = listed(theirs.names)
    inquiry.note("read", f"Reading only the words of {names}")
    if not wording.topic and wording.form != "count":
        finding = await all_that_they_say(inquiry, wording, theirs)
        return replace(finding, verdict="yes") if wording.form == "yes_no" else finding
    scores = [
        replace(
            one, passages=[hit for hit in one.passages if hit.source == "speech" and theirs.within(hit).cues]
        )
        for one in scores
    ]
    score = max((hit.score for one in scores for hit in one.passages), default=0.0)
    found = await asyncio.to_thread(_by_mentions, inquiry, wording, score, True, theirs)
    if not found and (excerpts := await asyncio.to_thread(excerpts_of, scores, theirs.names)):
        found = await _from_excerpts(inquiry, wording, excerpts, True)
    found = found or _unsaid(inquiry, wording, "I found nothing about that")
    remark = "" if found.citations else f" I read only the words of {names}."
    return replace(found, answer=replace(found.answer, text=found.answer.text + remark))


async def _from_excerpts(
    inquiry: Inquiry, wording: Wording, excerpts: Sequence[Excerpt], only_text: bool
) -> Finding | None:
    excerpt, *others = excerpts
    if wording.form == "yes_no":
        return await _yes_or_no(inquiry, wording, excerpt, only_text)
    if not (wording.form in _IN_WORDS or inquiry.question.options):  # the quote answers "when is the exam?"
        return stated(inquiry, wording, Appearances([_cited(inquiry, excerpt, excerpt.best)]))
    finding = await _in_words(inquiry, wording, excerpt, only_text)
    for other in others:  # the subject may come up twice, and the answer lie at the second place
        as_good = other.share_of(wording.topic) >= max(excerpt.share_of(wording.topic), 0.5)
        if as_good and not (finding and finding.found) and inquiry.meter.has_room(frames=0, calls=2):
            again = await _in_words(inquiry, wording, other, only_text)
            finding = again if again and again.found else finding
    return finding


def _pictures_win(wording: Wording, excerpt: Excerpt, scores: Sequence[IndexScores], score: float) -> bool:
    """A word on screen does not show the thing that it names, though a slide may answer in other words."""
    if excerpt.best.kind == "speech":
        return wording.form == "time" and max(one.picture_score(one.footage.span) for one in scores) > score
    is_slide = excerpt.best.title and wording.form != "time"
    return wording.form == "yes_no" or not (is_slide or excerpt.share_of(wording.topic) >= 0.5)


def _by_mentions(
    inquiry: Inquiry, wording: Wording, score: float, only_text: bool, theirs: Speech | None = None
) -> Finding | None:
    """When, or how often, some words come up, or that they never do. With `theirs`, in those cues alone."""
    topic, speakers = wording.topic, theirs.names if theirs else []
    after_the_verb = re.split(SPEECH, wording.text)[-1]
    words = " ".join(word for word in content_words(after_the_verb) if word in topic) or " ".join(topic)

    def said(words: str) -> list[Evidence]:
        return [
            place for place in mentions(inquiry, words, "speech") if not theirs or theirs.within(place).cues
        ]

    def places(words: str, *, anyone: bool = False) -> list[Evidence]:
        if theirs and not anyone:
            return said(words)
        spoken, written = mentions(inquiry, words, "speech"), mentions(inquiry, words, "screen")
        return (written or spoken) if wording.about_writing else (spoken or written)

    timed = (wording.form in ("time", "videos") or wording.awaits) and not inquiry.question.options
    if (side := _BESIDE.search(wording.text)) and (found := places(" ".join(topic), anyone=True)):
        return next_words(inquiry, found[0], speakers, after=side[1] == "after")
    if (timed or wording.counts_occasions) and (found := places(words)):
        inquiry.note("read", f"{len(found)} places in the text hold: {words}")
        return replace(stated(inquiry, wording, Appearances(found)), confidence=0.85)
    if _ABOUT.search(wording.text) and (finding := said_about(inquiry, said(words), speakers)):
        return finding
    about = wording.form != "words" or " about " in wording.text
    if only_text and topic and about and score < RELATED and not any(map(places, topic)):
        return _unsaid(inquiry, wording, f'I found no mention of "{words}"')
    return None


def _cited(inquiry: Inquiry, excerpt: Excerpt, text: Passage) -> Evidence:
    return inquiry.cite(excerpt.footage, text, text.text, source=text.kind)


def _nearest(inquiry: Inquiry, excerpt: Excerpt) -> str:
    return f'{inquiry.place(_cited(inquiry, excerpt, excerpt.best))}: "{" ".join(excerpt.best.text.split())}"'


def _unsaid(inquiry: Inquiry, wording: Wording, why: str) -> Finding:
    where = when(inquiry.scope[0].span) if len(inquiry.scope) == 1 else f"in {inquiry.video_count} videos"
    if wording.form == "yes_no":
        return Finding.nothing("no", f"No. {why} {where}.", 0.85)
    return Finding.nothing("not_found", f"{why} {where}.", 0.8)


async def _yes_or_no(inquiry: Inquiry, wording: Wording, excerpt: Excerpt, only_text: bool) -> Finding | None:
    said = await inquiry.team.reasoner.affirms(inquiry.meter, wording.sentence, excerpt.notes)
    odds = log_odds(said.yes) + SHARE_WEIGHT * (excerpt.share_of(wording.topic) - 0.5)
    detail = f"The text says yes by {said.yes:.2f}"
    inquiry.note("reflect", detail, excerpt.footage, excerpt.best, float(expit(odds)))
    citations, confidence = [_cited(inquiry, excerpt, excerpt.best)], float(expit(abs(odds)))
    if odds > 0:
        return Finding(Answer(f"Yes. It comes up {_nearest(inquiry, excerpt)}"), citations, "yes", confidence)
    answer = Answer(f"No. The nearest passage is {_nearest(inquiry, excerpt)}")
    return Finding(answer, citations, "no", confidence) if only_text else None


async def _in_words(inquiry: Inquiry, wording: Wording, excerpt: Excerpt, only_text: bool) -> Finding | None:
    notes, question = excerpt.notes, replace(inquiry.question, text=wording.sentence)
    inquiry.note("reason", f"Reading {sum(map(len, notes))} characters", excerpt.footage, excerpt.best)
    answer = as_stated(await inquiry.team.reasoner.conclude(inquiry.meter, question, notes), question, notes)
    source = _source_of(answer.text, question.text, excerpt.texts)
    added = [word for word in content_words(answer.text) if word not in wording.text]
    # The fewer of the question's words the text has, the more of the answer's it must have.
    drawn = answer.choice or excerpt.share_of(added) >= 0.55 * (1 - excerpt.share_of(wording.topic) ** 2)
    if claims := [] if answer.choice else unsupported(answer.text, [*notes, question.text], []):
        inquiry.note("check", f"The evidence does not hold: {', '.join(claims)}.")
    elif (source or only_text) and drawn and not _DECLINES.search(answer.text):
        if wording.lists and not (excerpt.has_all_speech or answer.choice):
            answer = replace(
                answer, text=f"{answer.text} That is in the part that I read, so there may be more."
            )
        sureness = (answer.likelihood or 0.8) * (1 if source else 0.5)
        return Finding(answer, [_cited(inquiry, excerpt, source or excerpt.best)], confidence=sureness)
    if not only_text:
        return None
    if " about " in wording.text and excerpt.share_of(wording.topic) < 1:
        return _unsaid(inquiry, wording, f'I found nothing about "{" ".join(wording.topic)}"')
    return Finding.nothing(
        "unknown", f"I could not tell. The nearest passage is {_nearest(inquiry, excerpt)}", 0.3
    )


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
