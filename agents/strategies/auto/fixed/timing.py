"""Answers when, how long, how often and in which videos from `find_all`, so that no model writes a time."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from string import ascii_uppercase

from agents.concurrency import together
from agents.inquiry import Inquiry
from agents.options import nearest_number, number_in
from agents.question import Answer, Evidence, Finding, Question
from agents.strategies.auto.fixed.measuring import repetitions
from agents.strategies.premise import checked
from agents.strategies.wording import Wording
from agents.strategies.wording.phrases import as_seen
from agents.tools.appearances import BEST_MARGIN, NEAR_MARGIN, Appearances, appearances
from agents.tools.extent import at_full_length
from agents.tools.result import joined
from motion.times import clock, length

TIMES_GIVEN, LISTED = 4, 12
EDGE_S = 3.0
SURENESS = {"time": 0.5, "duration": 0.3, "count": 0.35, "videos": 0.6}
_ENDS = re.compile(r"\b(?:leaves?|exits?|disappears?|vanish(?:es)?|stops?|ends?(?! \w)|finish(?:es)?)\b")


async def from_appearances(inquiry: Inquiry, wording: Wording) -> Finding | None:
    """None where the answer is to be read from the frames."""
    if wording.form in ("words", "yes_no") or not wording.subject:
        return None
    if wording.counts_deeds and (moves := await repetitions(inquiry, wording)):
        return stated(inquiry, wording, Appearances(moves))
    if wording.form == "count" and not wording.counts_occasions:
        return await _passing_by(inquiry, wording)
    if wording.form in ("time", "duration"):
        seen = await _occasions(inquiry, wording)
    else:
        seen = await appearances(inquiry, wording.subject, None, wording.things)
    if not seen.found:
        spent = inquiry.meter.cut_short
        return Finding.nothing(
            "unknown" if spent else "not_found", "" if spent else f"I did not find that. {checked(inquiry)}"
        )
    finding = stated(inquiry, wording, seen)
    if inquiry.question.options and not finding.answer.choice:
        chosen = await inquiry.reason([finding.answer.text])
        return replace(finding, answer=replace(finding.answer, choice=chosen.choice))
    return finding


async def _occasions(inquiry: Inquiry, wording: Wording) -> Appearances:
    """The likeliest few, each whole. "The second car" is counted among all that pass a fixed camera."""
    ranked = wording.rank is not None
    if ranked and len(inquiry.scope) == 1 and inquiry.scope[0].is_one_view:
        seen = await appearances(inquiry, wording.ranked or wording.subject)
        if seen.come_and_go and seen.found:
            return seen
    seen = await appearances(
        inquiry, wording.subject, TIMES_GIVEN, wording.things, NEAR_MARGIN if ranked else BEST_MARGIN
    )
    is_deed = wording.form == "time" and wording.subject.startswith("someone")
    onward = not is_deed or bool(_ENDS.search(wording.text))
    whole = [await at_full_length(inquiry, wording.subject, one, onward=onward) for one in seen.found]
    return replace(seen, found=joined(whole))


def stated(inquiry: Inquiry, wording: Wording, seen: Appearances) -> Finding:
    """Appearances, in the form that the question asks for."""
    best = seen.found[0]
    in_order = sorted(seen.found, key=inquiry.order_of)
    sureness = SURENESS.get(wording.form, 0.5) * (0.5 + (0.5 if best.confidence is None else best.confidence))
    place = partial(inquiry.place, of_day=True)
    at_least = bool(inquiry.gaps())
    if wording.form == "videos":
        firsts = list({item.video.id: item for item in reversed(seen.found)}.values())[::-1]
        firsts.sort(key=seen.found.index)
        count = len({item.video.upload_id for item in firsts})
        places = "; ".join(inquiry.place(item).removeprefix("in ") for item in firsts[:LISTED])
        text = f"In {'at least ' * at_least}{count} of {inquiry.video_count} videos: {places}."
        return Finding(Answer(text), firsts, confidence=sureness, exhaustive=True)
    if wording.form == "count":
        count = len(in_order)
        text = f"{'At least ' * at_least}{count} time{'s' * (count > 1)}: {_places(inquiry, in_order)}."
        return Finding(_counted(inquiry, text, count), in_order, confidence=sureness, exhaustive=True)
    if (rank := wording.rank) is not None and rank >= len(in_order):
        return Finding.nothing("not_found", f"I found that only {_places(inquiry, in_order)}.", sureness)
    chosen = list(seen.found[:TIMES_GIVEN]) if rank is None else [in_order[rank]]
    best, others = chosen[0], chosen[1:]
    if wording.form == "duration":
        others = [] if wording.awaits else others
        text = f"About {length(best.length_s)}, {place(best)}."
        if wording.awaits:
            start_s = min(footage.span.start_s for footage in inquiry.scope)
            text = f"About {length(in_order[0].start_s - start_s)}: it first comes {place(in_order[0])}."
    elif best.source != "picture":
        text = f'It comes up {place(best)}: "{" ".join(best.text.split())}"'
    elif _ENDS.search(wording.text):
        text = f"At about {clock(best.end_s)}, after it is seen {place(best)}."
        chosen[0] = replace(best, start_s=max(best.start_s, best.end_s - EDGE_S))
    else:
        text = f"It is seen {place(best)}."
    also = f" It may also be {_places(inquiry, others)}." if others else ""
    return Finding(Answer(text + also), chosen, confidence=sureness * (0.8 if others else 1.2))


def _places(inquiry: Inquiry, items: Sequence[Evidence]) -> str:
    return ", ".join(map(inquiry.place, items[:LISTED])) + ", and more" * (len(items) > LISTED)


def _counted(inquiry: Inquiry, text: str, count: int) -> Answer:
    option = nearest_number(inquiry.question.options, count)
    return Answer(text, None if option is None else ascii_uppercase[option])


def of_the_scope(inquiry: Inquiry, wording: Wording) -> Finding:
    """With nothing named, only the recording's own length or time can be meant."""
    footage = inquiry.scope[0]
    if len(inquiry.scope) > 1 or re.search(r"\b(?:that|happen\w*)\b", wording.text):
        return Finding.nothing("unknown", "I could not tell what to look for. Name it in the question.")
    whole = inquiry.cite(footage, footage.span, "All of the scope")
    if wording.form == "duration":
        return Finding(Answer(f"It lasts {length(whole.length_s)}."), [whole], confidence=0.9)
    if moment := footage.video.clock_time(whole.start_s):
        return Finding(Answer(f"It was recorded at {moment:%H:%M:%S on %d %B %Y}."), [whole], confidence=0.9)
    return Finding.nothing("unknown", "I could not tell: the time of recording is not known.")


def of_the_library(inquiry: Inquiry, wording: Wording) -> Finding | None:
    """None if the question asks for the videos in which something is seen or said."""
    if re.search(r"\b(?:no|not|without|longest|shortest|newest|oldest)\b|n't\b", wording.text):
        return Finding.nothing(
            "unknown", "I could not tell: I can only list the videos that show or say something."
        )
    if wording.subject:
        return None
    files = [footage for footage in inquiry.scope if footage.video.camera == 1]
    videos = [inquiry.cite(footage, footage.span, footage.video.name) for footage in files[-LISTED:]]
    text = f"{len(files)} in all. The newest: {', '.join(video.text for video in reversed(videos))}."
    return Finding(Answer(text), videos[::-1], confidence=0.9, exhaustive=True)


async def _passing_by(inquiry: Inquiry, wording: Wording) -> Finding | None:
    """Things that come and go before a fixed camera are counted in each appearance, and added up."""
    footage = inquiry.scope[0]
    if len(inquiry.scope) > 1 or not wording.things or not footage.is_one_view:
        return None
    seen = await appearances(inquiry, thing := as_seen(wording.things[0]))
    visits = sorted(seen.found, key=inquiry.order_of)
    if (
        not seen.come_and_go
        or len(visits) < 2
        or not inquiry.meter.affords(frames=len(visits), calls=len(visits) + 1)
    ):
        return None
    question = Question(f"How many {thing} are there?")
    answers = await together(*(inquiry.look(visit.frames, question=question) for visit in visits))
    count = sum(max(1, number_in(answer.text) or 1) for answer in answers)
    text = f"{'At least ' * bool(inquiry.gaps())}{count}, in {len(visits)} appearances: "
    text += f"{_places(inquiry, visits)}. One that comes back is counted again."
    return Finding(_counted(inquiry, text, count), visits, confidence=SURENESS["count"], exhaustive=True)
