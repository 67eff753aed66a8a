"""Asks each camera of one recording by itself, since frames of two views would blend into one scene."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from agents.footage import Footage, IndexScores
from agents.inquiry import Inquiry
from agents.llm.output import log_odds
from agents.question import Finding
from agents.strategies.auto.fixed.reading import CLOSE
from agents.strategies.wording import Wording, read

Run = Callable[[Inquiry], Awaitable[Finding]]
# In the index's log-odds. A model would invent an answer for a camera that trails an answer's by more.
NEARLY = 0.5
STILLS_APART_S = 4.0  # a shorter range may hold none


def cameras_in(scope: Sequence[Footage]) -> int:
    """How many views of one recording a scope is. 1 for any other scope."""
    return len(scope) if len({footage.video.upload_id for footage in scope}) == 1 else 1


async def on_each_camera(inquiry: Inquiry, run: Run) -> Finding:
    """The likeliest first, until one has answered and the rest match the question much less."""
    listener, wording = inquiry.listener, read(inquiry.question.text)
    findings: dict[int, Finding] = {}
    least = -float("inf")
    for odds, footage in await _likeliest_first(inquiry, wording):
        if odds < least:
            break
        one = replace(inquiry, scope=[footage], whole_scope=[footage])
        one.listener = listener and (lambda heard: None if isinstance(heard, str) else listener(heard))
        findings[footage.video.camera] = finding = await run(one)
        if _sources(finding) == {"speech"} or (wording.about_speech and not wording.about_writing):
            return finding
        inquiry.best_so_far = _joined(findings)
        if _shows(finding):
            if finding.verdict == "yes" or inquiry.question.options:
                break
            least = max(least, odds - NEARLY)
    return _joined(findings)


async def _likeliest_first(inquiry: Inquiry, wording: Wording) -> list[tuple[float, Footage]]:
    """The first camera holds the speech. With nothing named, all are equal."""
    if not wording.subject or (wording.about_speech and not wording.about_writing):
        return [(0.0, footage) for footage in inquiry.scope]
    around = [replace(one, span=one.span.widened(STILLS_APART_S)) for one in inquiry.scope]
    scores = await inquiry.index_scores([wording.subject], around)
    odds = [log_odds(_match(one)) for one in scores]
    return sorted(zip(odds, inquiry.scope, strict=True), key=lambda pair: -pair[0])


def _match(scores: IndexScores) -> float:
    """Text counts only where it is close, since any sentence is a little like any other."""
    score = scores.score(span := scores.footage.span)
    return score if score >= CLOSE else scores.picture_score(span)


def _shows(finding: Finding) -> bool:
    return finding.found and finding.verdict != "no"


def _sources(finding: Finding) -> set[str]:
    return {citation.source for citation in finding.citations}


def _joined(findings: dict[int, Finding]) -> Finding:
    """What any camera shows outweighs what the others lack, and text that was read outweighs a look."""
    seen = {number: one for number, one in findings.items() if _shows(one)}
    if not seen:
        worst = max(findings.values(), key=lambda one: one.verdict == "unknown")
        every = f" That goes for {len(findings)} cameras." * (len(findings) > 1)
        return replace(worst, answer=replace(worst.answer, text=worst.answer.text + every), exhaustive=True)
    seen = {number: one for number, one in seen.items() if "screen" in _sources(one)} or seen
    best = next(iter(seen.values()))
    text = " ".join(f"{one.answer.text.rstrip('.')} (camera {number})." for number, one in seen.items())
    citations = [citation for one in seen.values() for citation in one.citations]
    return replace(best, answer=replace(best.answer, text=text), citations=citations)
