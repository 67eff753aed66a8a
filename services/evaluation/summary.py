"""Adds results up, overall and by kind. A figure is None where no question counts towards it."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from statistics import NormalDist, fmean, median
from typing import Any

from services.evaluation.results import Result, Run
from services.evaluation.scoring import score

RECALL_THRESHOLDS = (0.3, 0.5, 0.7)
_Z = NormalDist().inv_cdf(0.975)

Figures = dict[str, Any]


def summarise(run: Run, results: list[Result], not_asked: int, skipped: Sequence[str] = ()) -> Figures:
    kinds = sorted({kind for result in results for kind in result.question.kind})
    return {
        "strategy": run.strategy,
        "without": run.without,
        "not_asked": not_asked,
        "skipped": list(skipped),
        "overall": _figures(results),
        "by_kind": {kind: _figures([r for r in results if kind in r.question.kind]) for kind in kinds},
        "errors": [
            {"error": error, "questions": count}
            for error, count in Counter(
                result.error for result in results if result.reply is None
            ).most_common()
        ],
    }


def _figures(results: list[Result]) -> Figures:
    answered = [(result.question, result.reply) for result in results if result.reply]
    scores = [score(question, reply) for question, reply in answered]
    ious = [each.iou for each in scores if each.iou is not None]
    usages = [reply.usage.model_dump() for _, reply in answered]
    timed = [(bool(result.question.options), result.seconds) for result in results if result.reply]
    return {
        "questions": len(results),
        "errors": len(results) - len(answered),
        "incomplete": sum(not reply.complete for _, reply in answered),
        "accuracy": _rate(each.correct for each in scores),
        "citation_overlap": _rate(each.overlaps for each in scores),
        "miou": _average(fmean, ious),
        "recall": {str(least): _rate(iou >= least for iou in ious) for least in RECALL_THRESHOLDS},
        "not_found": {
            "absent": _rate(not reply.found for question, reply in answered if question.absent),
            "present": _rate(not reply.found for question, reply in answered if not question.absent),
        },
        "mean_usage": {
            name: _average(fmean, [usage[name] for usage in usages])
            for name in ("frames", "model_calls", "prompt_tokens", "completion_tokens")
        },
        "median_seconds": {
            "open": _average(median, [seconds for has_options, seconds in timed if not has_options]),
            "multiple_choice": _average(median, [seconds for has_options, seconds in timed if has_options]),
        },
    }


def _average(how: Callable[[list[float]], float], values: list[float]) -> float | None:
    return how(values) if values else None


def _rate(outcomes: Iterable[bool | None]) -> Figures | None:
    counted = [outcome for outcome in outcomes if outcome is not None]
    if not counted:
        return None
    hits, total = sum(counted), len(counted)
    return {"rate": hits / total, "hits": hits, "of": total, "interval": wilson_interval(hits, total)}


def wilson_interval(hits: int, total: int) -> tuple[float, float]:
    """The 95% Wilson score interval, which stays sensible for few questions and for rates near 0 or 1."""
    centre = hits + _Z**2 / 2
    reach = _Z * math.sqrt(hits * (total - hits) / total + _Z**2 / 4)
    return max(0, (centre - reach) / (total + _Z**2)), min(1, (centre + reach) / (total + _Z**2))
