"""Answers about motion. A small model guesses directions, so they are measured."""

import asyncio
import re
from collections.abc import Sequence
from string import ascii_uppercase

from agents.footage import Footage
from agents.inquiry import Inquiry
from agents.question import Answer, Evidence, Finding
from agents.strategies.premise import presence
from agents.strategies.wording import Wording, read
from agents.strategies.wording.phrases import subject_of
from agents.tools.appearances import appearances
from agents.tools.motion import moving
from memory.records import Span
from motion import sentences
from motion.events import camera_moves, repetition_sets, tracks
from motion.records import CAMERA_LABELS

TOLD = 4
LEAST_SET = PLACES = 3
SURENESS = 0.8
UNMEASURED = "I could not tell: motion could not be measured in that part of the video."
_STAYS = "still|static|steady|fixed"
_MOVES = rf"(?:pan(?:s|ned|ning)?|(?:tilt|zoom|shak|mov|roll|turn)\w*|motion|work|do|go|{_STAYS})"
_WAYS = "(?:left|right|up|down|in|out)"
_CAMERA = re.compile(
    rf"\b(?:camera(?:'s| is| ever| stay\w*)? {_MOVES}|shaky|"
    rf"(?:it|they|we|view|video|shot) (?:ever )?(?:zoom|pan)\w*)"
    rf"\b(?: (?:or )?(?:to the )?{_WAYS}\b(?! (?:the|a|this) ))*"
)
_DIRECTION = re.compile(
    r"\b(?:which|what) (?:way|direction|edge)\b|\bheading\b|"
    r"\b(?:go|move|walk|drive|head|leave)\w*\b.*\b(?:left or|right or)\b"
)
_MERELY_SEEN = re.compile(r"\b(?:see|seen|show|shows|shown|appears?|visible|scenes|shots|occasions)\b")


async def of_camera(inquiry: Inquiry, wording: Wording) -> Finding | None:
    """None unless the question is about how the camera moves."""
    if "motion" in inquiry.without or wording.about_speech or not (phrase := _CAMERA.search(wording.text)):
        return None
    kind = next(iter(re.findall("zoom|pan|tilt|shak|roll", phrase[0])), "")
    directed = len(re.findall(rf"\b{_WAYS}\b", phrase[0])) == 1
    tag = await asyncio.to_thread(inquiry.dependencies.search.motion_tag, phrase[0])
    wanted = tag if tag and directed else kind
    if wording.form in ("time", "duration", "count", "videos") and (wanted or tag):
        return await _whenever(inquiry, wording, wanted or tag or "")
    scene = subject_of(wording.text.replace(phrase[0], ""))
    if (await presence(inquiry, read(scene))).absent or not (places := await _places(inquiry, scene)):
        return Finding.nothing("not_found", "")
    footage, window, _ = places[0]
    blocks = await asyncio.to_thread(footage.fetch_gop, window)
    if not any(block.camera for block in blocks):
        return Finding.nothing("unknown", UNMEASURED)
    moves = sorted(camera_moves(blocks), key=sentences.sweep, reverse=True)
    asked = [move for move in moves if move.label.startswith(wanted)]
    told = (asked or moves)[:TOLD]
    facts = [sentences.move_sentence(move) for move in told] or ["The camera stays still."]
    if wording.form == "yes_no":
        facts.insert(0, "Yes." if bool(asked) != bool(re.search(_STAYS, phrase[0])) else "No.")
    elif moves and not asked:
        facts.insert(0, "No such move was measured.")
    span = Span(min(m.start_s for m in told), max(m.end_s for m in told)) if told else window
    return await _measured(inquiry, footage, span, facts, told[0].label if told else "static")


async def _whenever(inquiry: Inquiry, wording: Wording, wanted: str) -> Finding:
    """The stretches whose label starts with `wanted`."""
    labels = [label for label in CAMERA_LABELS if label.startswith(wanted)] or [wanted]
    results = [await moving(inquiry, label) for label in labels]
    if not (runs := sorted((run for one in results for run in one.evidence), key=lambda run: -run.length_s)):
        named = " or ".join(labels).replace("_", " ")
        return Finding.nothing("not_found", f"No such motion ({named}) was measured.", SURENESS)
    text = " ".join(result.summary for result in results if result.evidence)
    text += f" It is measured {', '.join(map(inquiry.place, runs))}."
    if wording.form == "videos":
        text = f"Among others, in {', '.join(dict.fromkeys(run.video.name for run in runs))}."
    return Finding(Answer(text), runs, confidence=SURENESS, exhaustive=True)


async def of_thing(inquiry: Inquiry, wording: Wording) -> Finding | None:
    """None unless the question asks which way something goes, and a track says so."""
    if "motion" in inquiry.without or wording.form != "words" or not _DIRECTION.search(wording.text):
        return None
    for footage, window, time_s in await _places(inquiry, wording.subject, wording.things):
        blocks = await asyncio.to_thread(footage.fetch_gop, window)
        found = [one for one in tracks(blocks) if one.direction]
        found = [one for one in found if one.start_s <= time_s <= one.end_s] or found
        if track := max(found, key=sentences.prominence, default=None):
            span, facts = Span(track.start_s, track.end_s), [sentences.track_sentence(track)]
            return await _measured(inquiry, footage, span, facts, f"object_{track.direction}")
    return None


async def repetitions(inquiry: Inquiry, wording: Wording) -> list[Evidence]:
    """The whole sets that touch the subject's window, since a set may outlast it."""
    if "motion" in inquiry.without or _MERELY_SEEN.search(wording.text):
        return []
    for footage, window, _ in await _places(inquiry, wording.subject, wording.things):
        shot = footage.timeline.shot_at(window.middle_s).within(footage.span)
        found = repetition_sets(await asyncio.to_thread(footage.fetch_gop, shot))
        sets = [[Span(one.start_s, one.end_s) for one in run] for run in found if len(run) >= LEAST_SET]
        if ours := [span for run in sets if any(map(window.overlaps, run)) for span in run]:
            return [
                inquiry.cite(footage, span, f"Measured repetition {number}", source="motion")
                for number, span in enumerate((span for span in ours if shot.holds(span.middle_s)), 1)
            ]
    return []


async def _places(
    inquiry: Inquiry, scene: str, things: Sequence[str] = ()
) -> list[tuple[Footage, Span, float]]:
    """The windows that show a scene, each with its best moment. With none named, all of the scope."""
    if not scene:
        return [(footage, footage.span, footage.span.middle_s) for footage in inquiry.scope[:1]]
    found = (await appearances(inquiry, scene, PLACES, things)).found
    return [(inquiry.footage_of(seen), seen, seen.frames[0].time_s) for seen in found]


async def _measured(
    inquiry: Inquiry, footage: Footage, span: Span, facts: Sequence[str], tag: str
) -> Finding:
    said = " ".join(facts)
    inquiry.note("measure", said, footage, span)
    choice = None
    if options := inquiry.question.options:
        subject = "something moves" if tag.startswith("object") else "the camera"
        phrases = inquiry.dependencies.search.motion_phrases
        odds = await asyncio.to_thread(
            lambda: [phrases.probabilities(f"{subject} {one}")[tag] for one in options]
        )
        choice = ascii_uppercase[odds.index(max(odds))] if max(odds) > 0.2 else None
    return Finding(
        Answer(said, choice), [inquiry.cite(footage, span, said, source="motion")], confidence=SURENESS
    )
