"""Keeps an adapter from forgetting how to caption, and checks that it has not."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from numpy.random import Generator

from agents.errors import ModelOutputError
from agents.llm.adapter import Adapter
from agents.llm.prompt import Prompt, thinned
from agents.meter import Meter
from agents.roles.caption_agent import CaptionAgent
from memory.embedding.embedders import PictureEmbedder
from memory.files.frames import Frame
from services.training.batch import Example
from services.training.in_process_server import InProcessServer
from services.training.trainer import Draw

REHEARSAL_SHARE = 0.25
CHECKED_FRAMES, CAPTION_TOKENS = 12, 40


def rehearsing(draw: Draw, server: InProcessServer) -> Draw:
    """Some draws also hold the base model's own caption of their first frame."""

    @server.kept
    def base_caption(jpeg: bytes) -> str:
        return asyncio.run(_caption(server.agent(CaptionAgent), jpeg))

    def mixed(rng: Generator) -> Sequence[Example]:
        examples = draw(rng)
        jpeg = examples[0].prompt.frames[0].jpeg
        if rng.random() < REHEARSAL_SHARE and (caption := base_caption(jpeg)):
            return [*examples, Example(_prompt(jpeg), caption)]
        return examples

    return mixed


async def check_captions(
    server: InProcessServer, adapter: Adapter, frames: Sequence[Frame], pictures: PictureEmbedder
) -> dict[str, Any]:
    """How well captions match their frames, without the adapter and with it: the embedder's cosine."""
    jpegs = thinned([*dict.fromkeys(frame.jpeg for frame in frames)], CHECKED_FRAMES)
    seen, found = pictures.embed_pictures(jpegs), dict[str, Any]()
    for name, used in (("before", None), ("after", adapter)):
        agent = server.agent(CaptionAgent, used)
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
