"""Keeps an adapter from forgetting how to caption, and checks that it has not."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from numpy.random import Generator

from agents.adapter import Adapter
from agents.errors import ModelOutputError
from agents.meter import Meter
from agents.prompt import Prompt, thinned
from agents.team import CaptionAgent
from memory.embedders import PictureEmbedder
from memory.frames import Frame
from services.training.lesson import Example
from services.training.studio import Studio
from services.training.trainer import Draw

REHEARSAL_SHARE = 0.25
CHECKED_FRAMES, CAPTION_TOKENS = 12, 40


def rehearsing(draw: Draw, studio: Studio) -> Draw:
    """Some draws also hold the base model's own caption of their first frame."""

    @studio.kept
    def base_caption(jpeg: bytes) -> str:
        return asyncio.run(_caption(studio.agent(CaptionAgent), jpeg))

    def mixed(rng: Generator) -> Sequence[Example]:
        examples = draw(rng)
        jpeg = examples[0].prompt.frames[0].jpeg
        if rng.random() < REHEARSAL_SHARE and (caption := base_caption(jpeg)):
            return [*examples, Example(_prompt(jpeg), caption)]
        return examples

    return mixed


async def check_captions(
    studio: Studio, adapter: Adapter, frames: Sequence[Frame], pictures: PictureEmbedder
) -> dict[str, Any]:
    """How well captions match their frames, without the adapter and with it: the embedder's cosine."""
    jpegs = thinned([*dict.fromkeys(frame.jpeg for frame in frames)], CHECKED_FRAMES)
    seen, found = pictures.embed_pictures(jpegs), dict[str, Any]()
    for name, used in (("before", None), ("after", adapter)):
        agent = studio.agent(CaptionAgent, used)
        texts = [await _caption(agent, jpeg) for jpeg in jpegs]
        found[name] = round(float((seen * pictures.embed_texts(texts)).sum(1).mean()), 4)
        found[f"texts_{name}"] = texts
    return found


def _prompt(jpeg: bytes) -> Prompt:
    return Prompt("caption/detail", frames=[Frame(0.0, jpeg)], tuned=True)


async def _caption(agent: CaptionAgent, jpeg: bytes) -> str:
    with suppress(ModelOutputError):
        return await agent.write(Meter(), _prompt(jpeg), CAPTION_TOKENS)
    return ""
