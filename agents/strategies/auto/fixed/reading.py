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
from agents.strategies.auto.fixed.excerpt import SPEECH_CHARS, Excerpt, excerpt_of
from agents.strategies.auto.fixed.summary import from_memory
from agents.strategies.auto.fixed.timing import stated
from agents.strategies.support import unsupported
from agents.strategies.wording import Wording
from agents.strategies.wording.words import SPEECH, content_words
from agents.tools.appearances import Appearances
from agents.tools.mentions import mentions
from agents.tools.read import texts_in
from memory.records import Passage, Span
from memory.search.terms import terms_of

# The index's score from which text bears on a question: one that asks for text, and one that does not.
RELATED, CLOSE = 0.25, 0.45
BESIDE_S = 20.0
SHARE_WEIGHT = 3.0  # in log-odds of a yes, for holding all of the question's words rather than none
_BESIDE = re.compile(r"^what .*\b(?:say|said) (?:right |just )?(after|before)\b")
_DECLINES = re.compile(r"\b(?:not (?:\w+ )?(?:mention|specif|provid|state|given)|no (?:information|mention))")


async def from_text(inquiry: Inquiry, wording: Wording, scores: Sequence[IndexScores]) -> Finding | None:
    """None if the answer is to be sought in the pictures."""
    hits = [hit for one in scores for hit in one.passages if hit.source != "page"]
    score, spoken = max((hit.score for hit in hits), default=0.0), any(hit.source == "speech" for hit in hits)
    blind = not any(footage.video.info.has_video for footage in inquiry.scope)
    asks_for_text = wording.about_speech or wording.about_writing
    only_text = blind or (wording.about_speech and not wording.about_writing)
    if only_text and not spoken and score < RELATED:
        speaker = not wording.things or re.search(r"\b(?:he|she|they|anyone|anybody|someone)\b", wording.text)
        return _unsaid(inquiry, wording, "No speech was found") if blind or speaker else None
    if only_text and not wording.topic and wording.form == "words" and spoken:
        return await _all_that_is_said(inquiry, wording)
    # An answer in words is checked against the text afterwards, so a talk may be tried on a weaker match.
    in_words = wording.form in ("words", "count", "duration")
    least = RELATED if asks_for_text or (spoken and in_words) else CLOSE
    if not only_text and (score < least or wording.about_sight):
        return None
    if (asks_for_text or only_text) and (
        finding := await asyncio.to_thread(_by_mentions, inquiry, wording, score, only_text)
    ):
        return finding
    if not (excerpt := await asyncio.to_thread(excerpt_of, scores)):
        return None
    share = excerpt.share_of(wording.topic)
    inquiry.note("read", f"The text holds {share:.0%} of the words", excerpt.footage, excerpt.best, score)
    if not (only_text or asks_for_text) and _pictures_win(wording, excerpt, scores, score):
        return None
    if wording.form == "yes_no":
        return await _yes_or_no(inquiry, wording, excerpt, only_text)
    if not (in_words or inquiry.question.options):  # the quote answers "when is the exam?"
        return stated(inquiry, wording, Appearances([_cited(inquiry, excerpt, excerpt.best)]))
    return await _in_words(inquiry, wording, excerpt, only_text)


def _pictures_win(wording: Wording, excerpt: Excerpt, scores: Sequence[IndexScores], score: float) -> bool:
    """A word on screen does not show the thing that it names, though a slide may answer in other words."""
    if excerpt.best.kind == "speech":
        return wording.form == "time" and max(one.picture_score(one.footage.span) for one in scores) > score
    is_slide = excerpt.best.title and wording.form != "time"
    return wording.form == "yes_no" or not (is_slide or excerpt.share_of(wording.topic) >= 0.5)


def _by_mentions(inquiry: Inquiry, wording: Wording, score: float, only_text: bool) -> Finding | None:
    """When, or how often, some words come up, or that they never do."""
    topic = wording.topic
    after_the_verb = re.split(SPEECH, wording.text)[-1]
    words = " ".join(word for word in content_words(after_the_verb) if word in topic) or " ".join(topic)

    def places(words: str) -> list[Evidence]:
        spoken, written = mentions(inquiry, words, "speech"), mentions(inquiry, words, "screen")
        return (written or spoken) if wording.about_writing else (spoken or written)

    timed = wording.form in ("time", "videos") and not inquiry.question.options
    if (side := _BESIDE.search(wording.text)) and (found := places(" ".join(topic))):
        return _next_words(inquiry, found[0], after=side[1] == "after")
    if (timed or wording.counts_occasions) and (found := places(words)):
        inquiry.note("read", f"{len(found)} places in the text hold: {words}")
        return replace(stated(inquiry, wording, Appearances(found)), confidence=0.85)
    about = wording.form != "words" or " about " in wording.text
    if only_text and topic and about and score < RELATED and not any(map(places, topic)):
        return _unsaid(inquiry, wording, f'I found no mention of "{words}"')
    return None


def _next_words(inquiry: Inquiry, anchor: Evidence, *, after: bool) -> Finding:
    footage = inquiry.footage_of(anchor)
    side = (
        Span(anchor.end_s, anchor.end_s + BESIDE_S)
        if after
        else Span(anchor.start_s - BESIDE_S, anchor.start_s)
    )
    cues = texts_in(footage, side, ["speech"])
    if not (cues := cues[:2] if after else cues[-2:]):
        return Finding.nothing("not_found", f"No speech was found {when(side.within(footage.span))}.", 0.7)
    citations = [inquiry.cite(footage, cue, cue.text, source="speech") for cue in cues]
    return Finding(Answer(f'"{" ".join(cue.text for cue in cues)}"'), [*citations, anchor], confidence=0.7)


def _cited(inquiry: Inquiry, excerpt: Excerpt, text: Passage) -> Evidence:
    return inquiry.cite(excerpt.footage, text, text.text, source=text.kind)


def _nearest(inquiry: Inquiry, excerpt: Excerpt) -> str:
    return f'{inquiry.place(_cited(inquiry, excerpt, excerpt.best))}: "{" ".join(excerpt.best.text.split())}"'


def _unsaid(inquiry: Inquiry, wording: Wording, why: str) -> Finding:
    where = when(inquiry.scope[0].span) if len(inquiry.scope) == 1 else f"in {len(inquiry.scope)} videos"
    if wording.form == "yes_no":
        return Finding.nothing("no", f"No. {why} {where}.", 0.85)
    return Finding.nothing("not_found", f"{why} {where}.", 0.8)


async def _all_that_is_said(inquiry: Inquiry, wording: Wording) -> Finding | None:
    """Its first or last words; all of it, if that is short; or else its summary."""
    footage = inquiry.scope[0]
    cues = await asyncio.to_thread(texts_in, footage, footage.span, ["speech"])
    if edge := re.search(r"\b(?:(first|start|beginning)|last|end)\b", wording.text):
        cues = cues[:2] if edge[1] else cues[-2:]
    said = " ".join(cue.text for cue in cues)
    if len(inquiry.scope) > 1 or not 0 < len(said) <= SPEECH_CHARS:
        return await from_memory(inquiry)
    answer = await inquiry.reason([f'Said: "{said}"']) if inquiry.question.options else Answer(f'"{said}"')
    whole = replace(cues[0], end_s=cues[-1].end_s)
    return Finding(answer, [inquiry.cite(footage, whole, said, source="speech")], confidence=0.8)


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
    # Where the text has none of the question's words, it must have most of the answer's.
    drawn = answer.choice or excerpt.share_of(wording.topic) or excerpt.share_of(added) > 0.5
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
    if " about " in wording.text and excerpt.share_of(wording.topic) < 1 and not claims:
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
