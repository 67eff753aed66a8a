"""What a run's scores recommend, and the check that its adapter has not spoilt captions."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from agents.adapter import Adapter
from agents.errors import ModelOutputError
from agents.meter import Meter
from agents.prompt import Prompt, thinned
from agents.team import CaptionAgent
from memory.embedders import PictureEmbedder
from memory.frames import Frame
from services.training.studio import Studio
from services.training.task import Scores

CAPTIONED_FRAMES, CAPTION_TOKENS = 8, 48
MARGIN = 0.02  # an adapter must win by this much to be worth serving


def verdict(scores: Scores) -> dict[str, Any]:
    by_method = {name: round(float(score), 3) for name, score in scores.by_method.items()}
    wins = by_method[scores.after] >= by_method[scores.rival] + MARGIN
    return {
        "metric": scores.metric,
        "questions": scores.questions,
        "before": by_method[scores.before],
        "after": by_method[scores.after],
        "scores": by_method,
        "recommended": scores.after if wins else scores.rival,
        "use_adapter": wins,
    }


async def check_captions(
    studio: Studio, adapter: Adapter, frames: Sequence[Frame], pictures: PictureEmbedder
) -> dict[str, Any]:
    """How well captions match their frames, without the adapter and with it: the embedder's cosine."""
    frames = thinned([*{frame.jpeg: frame for frame in frames}.values()], CAPTIONED_FRAMES)
    seen, found = pictures.embed_pictures([frame.jpeg for frame in frames]), dict[str, Any]()
    for name, used in (("before", None), ("after", adapter)):
        agent = studio.agent(CaptionAgent, used)
        texts = [await _caption(agent, frame) for frame in frames]
        found[name] = round(float((seen * pictures.embed_texts(texts)).sum(1).mean()), 4)
        found[f"texts_{name}"] = texts
    return found


async def _caption(agent: CaptionAgent, frame: Frame) -> str:
    with suppress(ModelOutputError):
        return await agent.write(
            Meter(), Prompt("caption/detail", frames=[frame], tuned=True), CAPTION_TOKENS
        )
    return ""
