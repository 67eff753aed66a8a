"""Questions about motion. The models find the scene; the answer is measured."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from agents.inquiry import Inquiry
from agents.question import Finding
from agents.strategies.auto import conclusion
from agents.strategies.auto.plan import Plan, names_a_scene, scene_of
from agents.strategies.auto.sighting import FOUND, Sighting, find, missing, search, zoom_in
from agents.strategies.auto.windows import track_at
from memory.records import Span
from motion import sentences
from motion.events import camera_moves, tracks
from motion.records import Block

RUNS = 10
MINOR = 0.25  # a camera move this much smaller than the main one is left out
UNMEASURED = "Motion could not be measured in that part of the video."


@dataclass(frozen=True)
class Move:
    facts: Sequence[str]
    tag: str | None
    span: Span | None = None


async def answer_motion(inquiry: Inquiry, plan: Plan) -> Finding:
    """How the camera, or a thing, moves in the scene that the question names, or else in all of its scope."""
    seen = None
    if len(inquiry.scope) > 1 or await names_a_scene(inquiry):
        scene = await scene_of(inquiry)
        seen = await find(
            inquiry, scene, [replace(lead, passages=()) for lead in await search(inquiry, scene)]
        )
        if seen is None or seen.confidence < FOUND:
            return missing(seen)
        seen = await zoom_in(inquiry, scene, seen)
    footage, window = (seen.footage, seen.window) if seen else (inquiry.scope[0], inquiry.scope[0].span)
    blocks = footage.timeline.blocks_in(window)
    if not any(block.camera or (block.regions and plan.kind == "object") for block in blocks):
        return missing(seen, UNMEASURED)
    if "motion" in inquiry.without:
        answer = await inquiry.look(await inquiry.even_frames(inquiry.team.global_agent, footage, window, 4))
        said = answer.text
    else:
        measure = _camera_move if plan.kind == "camera" else partial(_thing_move, seen)
        move = await asyncio.to_thread(measure, blocks)
        window, said = move.span or window, " ".join(move.facts)
        inquiry.note("measure", said, footage, window)
        option = await asyncio.to_thread(_option_for, inquiry, move)
        answer = await conclusion.from_facts(inquiry, move.facts, option, seen.frames if seen else ())
    confidence = seen.confidence if seen else None
    return Finding(answer, [inquiry.cite(footage, window, said, confidence)], True, confidence)


async def answer_when_it_moves(inquiry: Inquiry, tag: str) -> Finding:
    """The runs of blocks that carry a motion tag, longest first."""
    scope = {footage.video.id: footage for footage in inquiry.scope}
    runs = await asyncio.to_thread(inquiry.dependencies.search.motion, tag, list(scope))
    runs = [run for run in runs if run.overlaps(scope[run.video_id].span)]
    inquiry.note("measure", f"{len(runs)} stretches are measured as {tag}")
    if not runs:
        return missing(why_not=f"No such motion ({tag.replace('_', ' ')}) was measured.")
    citations = [inquiry.cite(scope[run.video_id], run, f"Measured: {run.text}") for run in runs[:RUNS]]
    rest = f" These are the longest of {len(runs)}." if len(runs) > RUNS else ""
    facts = [f"It is measured {', '.join(map(inquiry.place, citations))}.{rest}"]
    return Finding(await conclusion.from_facts(inquiry, facts), citations)


def _camera_move(blocks: Sequence[Block]) -> Move:
    moves = sorted(camera_moves(blocks), key=sentences.sweep, reverse=True)
    if not moves:
        return Move(["The camera stays still."], "static")
    main = [move for move in moves[:3] if sentences.sweep(move) >= MINOR * sentences.sweep(moves[0])]
    return Move([sentences.move_sentence(move) for move in main], moves[0].label)


def _thing_move(seen: Sighting | None, blocks: Sequence[Block]) -> Move:
    """The track of the crop that was seen, or else the most prominent one."""
    track = track_at(seen.leads, seen.still) if seen and seen.still else None
    if not (track and track.direction):
        found = tracks(blocks)
        track = max([one for one in found if one.direction] or found, key=sentences.prominence, default=None)
    if track is None:
        return Move(["Nothing moves against the background.", *_camera_move(blocks).facts], None)
    tag = track.direction and f"object_{track.direction}"
    return Move([sentences.track_sentence(track)], tag, Span(track.start_s, track.end_s))


def _option_for(inquiry: Inquiry, move: Move) -> int | None:
    """The option that means this move, if one clearly does."""
    if not (move.tag and inquiry.question.options):
        return None
    subject = "something moves" if move.tag.startswith("object") else "the camera"
    phrases = inquiry.dependencies.search.motion_phrases
    odds = [phrases.probabilities(f"{subject} {option}")[move.tag] for option in inquiry.question.options]
    return odds.index(max(odds)) if max(odds) > 0.2 else None
