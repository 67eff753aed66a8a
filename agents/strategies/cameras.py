"""Asks each camera of one recording by itself, since frames of two views would blend into one scene."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from agents.footage import Footage
from agents.inquiry import Inquiry
from agents.question import Finding
from agents.strategies.wording import read

Run = Callable[[Inquiry], Awaitable[Finding]]


def cameras_in(scope: Sequence[Footage]) -> int:
    """How many views of one recording a scope is. 1 for any other scope."""
    return len(scope) if len({footage.video.upload_id for footage in scope}) == 1 else 1


async def on_each_camera(inquiry: Inquiry, run: Run) -> Finding:
    """The first camera holds the speech, so an answer from speech needs no other."""
    listener, wording = inquiry.listener, read(inquiry.question.text)
    findings: dict[int, Finding] = {}
    for footage in inquiry.scope:
        one = replace(inquiry, scope=[footage], whole_scope=[footage])
        one.listener = listener and (lambda heard: None if isinstance(heard, str) else listener(heard))
        findings[footage.video.camera] = finding = await run(one)
        inquiry.best_so_far = _joined(findings)
        if any(citation.source == "speech" for citation in finding.citations[:1]) or (
            wording.about_speech and not wording.about_writing
        ):
            return finding
        if finding.verdict == "yes":
            break
    return _joined(findings)


def _joined(findings: dict[int, Finding]) -> Finding:
    """What any camera shows outweighs what the others lack."""
    seen = {number: one for number, one in findings.items() if one.found and one.verdict != "no"}
    if not seen:
        worst = max(findings.values(), key=lambda one: one.verdict == "unknown")
        every = f" That goes for {len(findings)} cameras." * (len(findings) > 1)
        return replace(worst, answer=replace(worst.answer, text=worst.answer.text + every), exhaustive=True)
    ranked = sorted(seen.items(), key=lambda item: (item[1].verdict != "yes", -(item[1].confidence or 0)))
    best = ranked[0][1]
    text = " ".join(f"{one.answer.text.rstrip('.')} (camera {number})." for number, one in ranked)
    citations = [citation for _, one in ranked for citation in one.citations]
    return replace(best, answer=replace(best.answer, text=text), citations=citations)
