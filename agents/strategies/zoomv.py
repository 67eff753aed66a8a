"""ZoomV: ground, reflect and zoom (the paper's Algorithm 1), then answer from global and spotlight frames."""

import heapq
import itertools
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from agents.concurrency import together
from agents.errors import ModelOutputError
from agents.footage import IndexScores, joint_probability
from agents.inquiry import Inquiry
from agents.llm.size import SMALL
from agents.question import Answer, Finding
from agents.roles.temporalink import stamp_digits
from agents.strategies.premise import denied, presence
from agents.strategies.wording import read
from memory.files.frames import Frame
from memory.records import Span

EPSILON = 0.8
DELTA_S = 10.0
GLOBAL_FRAMES, SPOTLIGHT_FRAMES = 64, 16
SPOTLIGHT_STEP_S = NEAR_S = 2.0


@dataclass(frozen=True)
class Spotlight:
    windows: Sequence[Span]
    confidence: float


async def zoomv(inquiry: Inquiry) -> Finding:
    (footage,), wording = inquiry.scope, read(inquiry.question.text)
    unaided = await _unaided(inquiry)
    if unaided and (things := await presence(inquiry, wording)).absent and not wording.about_speech:
        return denied(inquiry, wording, things)
    (scores,) = await inquiry.index_scores([wording.subject or wording.text], [footage])
    best = await hierarchical_search(footage.span, partial(spotlight_reflect, inquiry, scores))
    windows, confidence = (best.windows, best.confidence) if best else ([], None)
    citations = [inquiry.cite(footage, window, "Spotlight window", confidence) for window in windows]
    if unaided and citations and wording.form == "time" and not inquiry.question.options:
        return Finding(Answer(f"It is seen {inquiry.place(citations[0])}."), citations, confidence=confidence)
    spotlight = await _frames_in(inquiry, windows, int(min(SPOTLIGHT_FRAMES, inquiry.meter.frames_left)))
    overview = await inquiry.even_frames(inquiry.team.global_agent, footage, footage.span, GLOBAL_FRAMES)
    inquiry.note("look", f"Looking at {len(overview)} global and {len(spotlight)} spotlight frames")
    said = [note for window in windows for note in await inquiry.quotes(footage, window)]
    answer = await inquiry.look([*overview, *spotlight], said, stamp_digits=_digits(inquiry))
    if (
        confidence is not None
        and confidence < 0.5
        and not (unaided or inquiry.question.options or wording.form == "yes_no")
    ):
        return Finding.nothing("not_found", "", 1 - confidence)
    return Finding(
        answer, citations or [inquiry.cite(footage, footage.span, "Global frames")], confidence=confidence
    )


async def hierarchical_search(
    video: Span,
    reflect: Callable[[Span], Awaitable[Spotlight | None]],
    *,
    epsilon: float = EPSILON,
    delta_s: float = DELTA_S,
) -> Spotlight | None:
    """Algorithm 1. `reflect` gives None once the budget is spent, and the queue then drains."""
    queue: list[tuple[float, int, Span, Spotlight]] = []
    arrival = itertools.count()  # of two equal scores, the earlier goes first

    async def enqueue(events: Sequence[Span]) -> None:
        for event, spotlight in zip(events, await together(*map(reflect, events)), strict=True):
            if spotlight:
                heapq.heappush(queue, (-spotlight.confidence, next(arrival), event, spotlight))

    best = None
    await enqueue([video])
    while queue:
        _, _, event, spotlight = heapq.heappop(queue)
        if best is None or spotlight.confidence >= best.confidence:
            best = spotlight
        if spotlight.confidence >= epsilon:
            break
        await enqueue([part for part in sub_events(event) if part.length_s >= delta_s])
    return best


def sub_events(event: Span) -> list[Span]:
    """Beginning, middle and end: each half as long as the event."""
    quarter_s = event.length_s / 4
    return [Span(event.start_s + i * quarter_s, event.start_s + (i + 2) * quarter_s) for i in range(3)]


async def spotlight_reflect(inquiry: Inquiry, scores: IndexScores, event: Span) -> Spotlight | None:
    (footage,), agent, meter = inquiry.scope, inquiry.team.global_agent, inquiry.meter
    size = await agent.size()
    # Up to three sub-events run at once, and the final look must still fit after them.
    grounding = agent.adapter.manifest.frames if agent.adapter else size.grounding_frames
    cost = (1 if event == footage.span else 3) * (grounding + size.reflection_frames)
    final = min(GLOBAL_FRAMES + SPOTLIGHT_FRAMES, meter.budget.frames / 2)
    if not meter.affords(frames=cost + int(final), calls=7 if size.plans or agent.adapter else cost + 1):
        return None
    windows = await _ground(inquiry, scores, event, grounding)
    frames = await _frames_in(inquiry, windows, size.reflection_frames)
    if inquiry.question.options:
        answer = await inquiry.look(frames, question=inquiry.question, stamp_digits=_digits(inquiry))
        confidence, kind = max(answer.odds), "Multiple-choice"
    elif await _unaided(inquiry):
        confidence, kind = (await agent.shows(meter, scores.query.text, frames)).yes, "Yes/No"
    else:
        odds = await agent.confirms(meter, inquiry.question.text, windows, frames, _digits(inquiry))
        confidence, kind = odds.yes, "Yes/No"
    source = "logprobs" if agent.endpoint.has_logprobs else "stated confidence"
    inquiry.note("reflect", f"{kind} reflection (from {source})", footage, windows[0], confidence)
    return Spotlight(windows, confidence)


async def _ground(inquiry: Inquiry, scores: IndexScores, event: Span, frame_count: int) -> list[Span]:
    """The windows that the model writes; failing that, the window around the frame that it scores highest."""
    (footage,), agent, meter = inquiry.scope, inquiry.team.global_agent, inquiry.meter
    if not await _unaided(inquiry):
        frames = await inquiry.even_frames(agent, footage, event, frame_count)
        write = agent.link if agent.adapter else agent.ground
        with suppress(ModelOutputError):
            if windows := await write(meter, inquiry.question.text, frames, event):
                inquiry.note("ground", f"The model wrote {len(windows)} windows", footage, event)
                return windows
    frames = await inquiry.best_frames(agent, scores, event, SMALL.grounding_frames)
    odds = await together(*(agent.shows(meter, scores.query.text, [frame]) for frame in frames))
    reach_s = min(event.length_s / len(frames), DELTA_S) / 2
    windows = [
        Span(frame.time_s, frame.time_s).widened(min(reach_s, NEAR_S)).within(event) for frame in frames
    ]
    joint = [
        joint_probability(one.yes, scores.picture_score(w)) for one, w in zip(odds, windows, strict=True)
    ]
    best = joint.index(max(joint))
    inquiry.note_odds("ground", f"Grounded by scoring {len(frames)} frames", footage, event, odds[best])
    return [windows[best]]


async def _unaided(inquiry: Inquiry) -> bool:
    """A small model with no adapter cannot write windows, and judges them at chance. It judges frames."""
    agent = inquiry.team.global_agent
    return not (agent.adapter or (await agent.size()).plans)


async def _frames_in(inquiry: Inquiry, windows: Sequence[Span], count: int) -> list[Frame]:
    """Up to `count` frames, shared among the windows."""
    (footage,), agent = inquiry.scope, inquiry.team.global_agent
    windows = windows[:count]
    shares = [max(1, min(count // len(windows), round(w.length_s / SPOTLIGHT_STEP_S))) for w in windows]
    groups = await together(*map(partial(inquiry.even_frames, agent, footage), windows, shares))
    return [frame for group in groups for frame in group]


def _digits(inquiry: Inquiry) -> int:
    return stamp_digits(inquiry.scope[0].span.end_s)
