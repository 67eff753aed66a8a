"""Builds everything that a gateway or a worker needs, once, and takes it down in order."""

import asyncio
import gc
import logging
import threading
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

import httpx2

from agents.inquiry import Dependencies
from agents.ocr.reader import ScreenReader
from agents.speech.agent import SpeechAgent
from memory.embedding.embedders import PictureEmbedder, TextEmbedder
from memory.embedding.model_files import ModelUnavailableError
from memory.files.clips import ClipStore
from memory.files.frames import FrameStore
from memory.library import Library
from motion.pool import DecoderPool, usable_cores
from services.ingest.jobs import Jobs
from services.ingest.steps import Ingest
from services.ingest.traffic import Traffic
from services.model_server.process import ModelServer
from services.settings import Settings
from services.wiring.endpoints import build_team, embedded_server
from services.wiring.storage import open_library

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Models:
    """The models that run in this process. None loads until it is used."""

    pictures: PictureEmbedder
    words: TextEmbedder
    speech: SpeechAgent
    screen: ScreenReader
    transport: httpx2.AsyncBaseTransport | None = None
    """Carries the agents' calls in place of the network."""

    @classmethod
    def named_in(cls, settings: Settings) -> "Models":
        key = settings.speech_api_key and settings.speech_api_key.get_secret_value()
        return cls(
            PictureEmbedder(settings.picture_embedder),
            TextEmbedder(settings.text_embedder),
            SpeechAgent(settings.speech_model, settings.speech_base_url, key or None),
            ScreenReader(),
        )


@dataclass(frozen=True)
class Runtime:
    settings: Settings
    dependencies: Dependencies
    decoders: DecoderPool
    """For requests. Ingest has decoders of its own, so that nobody waits behind it."""
    clips: ClipStore
    traffic: Traffic
    jobs: Jobs | None
    model_server: ModelServer | None

    @property
    def library(self) -> Library:
        return self.dependencies.library


@asynccontextmanager
async def open_runtime(
    settings: Settings, models: Models, *, ingests: bool, warm: bool, answers: bool = True
) -> AsyncIterator[Runtime]:
    """With `warm`, the embedders load in the background at once. The agents need `answers`."""
    async with AsyncExitStack() as stack:
        library = open_library(settings, models.pictures, models.words)
        stack.callback(library.close)
        await asyncio.to_thread(library.restore_index)
        if (server := embedded_server(settings)) and answers:
            server.start()
            stack.callback(server.stop)
            library.on_delete(lambda _: server.forget())
        team = build_team(settings, server, models.transport)
        for endpoint in {agent.endpoint for agent in team.agents}:
            stack.push_async_callback(endpoint.close)
        decoders = DecoderPool(max(2, usable_cores()))
        stack.callback(decoders.close)
        clips = ClipStore(
            library.folder, cache_bytes=settings.clip_cache_gb * 1e9, reserve_bytes=settings.reserve_gb * 1e9
        )
        stack.callback(clips.close)
        dependencies = Dependencies.build(library, FrameStore(library, decoders), team)
        stack.callback(dependencies.pager.abandon)
        traffic, jobs = Traffic(), None
        if ingests:
            loop = asyncio.get_running_loop()
            jobs = Jobs(
                settings,
                Ingest(dependencies, models.speech, models.screen if settings.read_screen else None, loop),
                traffic,
            )
            stack.push_async_callback(asyncio.to_thread, jobs.stop)
            await asyncio.to_thread(jobs.start)
        if warm:
            threading.Thread(target=_warm, args=[dependencies], daemon=True).start()
        yield Runtime(settings, dependencies, decoders, clips, traffic, jobs, server)


def _warm(dependencies: Dependencies) -> None:
    try:
        dependencies.search.warm()
    except (ModelUnavailableError, OSError) as error:  # the first request tries again
        log.error("%s", error)
    gc.freeze()  # or each full collection would walk the loaded libraries, and stall every request meanwhile
