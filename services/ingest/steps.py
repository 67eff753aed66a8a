"""The steps of one video's ingest. Each may run twice, and leaves the same result."""

import asyncio
import json
import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from agents.inquiry import Dependencies
from agents.ocr.reader import ScreenReader
from agents.speech.agent import SpeechAgent
from memory.catalog.contents import ALWAYS
from memory.records import Filter, Passage, Span, Video, upload_id_of
from motion.analysis import ChunkAnalysis, analyse_chunk
from motion.chunks import Chunk, plan_chunks
from motion.decoding.audio import quiet_point, read_audio
from motion.decoding.packets import TOLERANCE_S
from motion.frames import read_frames
from motion.pool import DecoderPool
from motion.subtitles.cues import Cue, Subtitles, embedded_subtitles
from services.ingest.progress import (
    SPEECH_STEP_S,
    SUBTITLED,
    SUMMARY_WORK,
    WORK,
    speech_starts_s,
    step_name,
    subtitles_step,
)
from services.ingest.screens import read_screens

Result = TypeVar("Result")
TITLES_STEP_S = 1800
MOST_PARKED = 8
SLIGHT = 0.01
SCREEN_PX = 1920
NO_SUMMARY = "There is no summary"  # how the warnings start that a new attempt may put right


@dataclass(frozen=True)
class Step:
    stage: str
    name: str
    weight: float
    """Its rough cost, for the progress bar and the time left; 0 if it is switched off."""
    run: Callable[[Callable[[float], None]], None]
    """Takes a function to which it may report its own progress, and which raises if the step must stop."""
    once: bool = True
    """A new attempt at ingest need not repeat it."""


class Ingest:
    def __init__(
        self,
        dependencies: Dependencies,
        speech: SpeechAgent,
        screen: ScreenReader | None,
        loop: asyncio.AbstractEventLoop,
    ) -> None:
        self.library, self._dependencies, self._speech, self._screen, self._loop = (
            dependencies.library,
            dependencies,
            speech,
            screen,
            loop,
        )
        self._decoders = DecoderPool()
        self._readers = ThreadPoolExecutor(self._decoders.workers, thread_name_prefix="screen")
        self._ahead: dict[tuple[str, str, Chunk], Future[Any]] = {}
        self._summaries: dict[str, Future[list[str]]] = {}
        self._parked: dict[str, None] = {}
        self._tracks: dict[str, Subtitles] = {}
        self.library.on_delete(self.abandon)

    def plan(self, video: Video) -> Iterator[Step]:
        """What is quickest to be of use comes first."""
        self._parked.pop(video.id, None)
        cameras = self.library.catalog.cameras(Filter((video.id,)))
        subtitles = subtitles_step(self.library.folder, video)
        yield Step("speech", subtitles, SLIGHT, partial(self._subtitles, video))
        for start_s in speech_starts_s(video):
            weight = min(SPEECH_STEP_S, video.span.end_s - start_s) * WORK["speech"]
            yield Step(
                "speech",
                step_name(video, "speech", start_s),
                weight,
                partial(self._transcribe, video, start_s),
            )
        for camera in cameras:
            yield from self._by_chunk(camera, "pictures", "pictures", self._pictures)
        for camera in cameras:
            yield from self._by_chunk(camera, "screen text", "screen", self._screens)
        for start_s in range(0, math.ceil(video.span.end_s), TITLES_STEP_S):
            span = Span(start_s, start_s + TITLES_STEP_S)
            yield Step(
                "screen text", f"titles {start_s} for {subtitles}", SLIGHT, partial(self._titles, video, span)
            )
        for camera in cameras:
            weight = SUMMARY_WORK + video.span.end_s * WORK["summary"]
            yield Step(
                "summary", step_name(camera, "summary"), weight, partial(self._summarise, camera), once=False
            )

    def _by_chunk(self, video: Video, stage: str, kind: str, work: Callable[..., None]) -> Iterator[Step]:
        source, on = self.library.folder.source(video.id), stage == "pictures" or self._screen is not None
        chunks = plan_chunks(source, video.info) if video.info.has_video else []
        for index, chunk in enumerate(chunks):
            ahead, weight = chunks[index : index + self._decoders.workers + 1], chunk.end_s - chunk.start_s
            name = step_name(video, kind, chunk.start_s)
            yield Step(stage, name, weight * WORK[stage] * on, partial(work, video, ahead))

    def park(self, video_id: str) -> None:
        """Keep the work that is under way for a video's next turn, and drop what has not begun."""
        for key, work in list(self._ahead.items()):
            if upload_id_of(key[0]) == video_id and work.cancel():
                self._ahead.pop(key, None)
        self._parked[video_id] = None
        for oldest in list(self._parked)[:-MOST_PARKED]:
            self.abandon(oldest)

    def abandon(self, video_id: str) -> None:
        """Drop the work that was started ahead for a video."""
        for key in [key for key in list(self._ahead) if upload_id_of(key[0]) == video_id]:
            if work := self._ahead.pop(key, None):
                work.cancel()
        if summary := self._summaries.pop(video_id, None):
            summary.cancel()
        self._parked.pop(video_id, None)
        self._tracks.pop(video_id, None)

    def close(self) -> None:
        self._readers.shutdown(wait=False, cancel_futures=True)
        self._decoders.close()
        for summary in list(self._summaries.values()):
            summary.cancel()

    def _first_of(
        self, stage: str, video: Video, ahead: Sequence[Chunk], start: Callable[[Chunk], Future[Result]]
    ) -> Future[Result]:
        """The work on the first of these chunks. That on the others starts too, so that no core waits."""
        for chunk in ahead:
            if (video.id, stage, chunk) not in self._ahead:
                self._ahead[video.id, stage, chunk] = start(chunk)
        return self._ahead.pop((video.id, stage, ahead[0]))

    def _pictures(self, video: Video, ahead: Sequence[Chunk], _: Any) -> None:
        work = self._first_of(
            "pictures", video, ahead, partial(self._decode, analyse_chunk, video, pictures=True)
        )
        self.library.pictures.load()
        analysis = work.result()
        span = Span(ahead[0].start_s, ahead[0].end_s)
        self.library.store_chunk(video.id, span, analysis)
        self.library.catalog.update(video.id, answerable=True)
        self.library.catalog.warn(video.id, analysis.warnings, damaged=_damaged(span, analysis))
        if video.camera > 1:
            self.library.catalog.warn(
                video.upload_id, [f"Camera {video.camera}: {w}" for w in analysis.warnings]
            )

    def _subtitles(self, video: Video, _: Any) -> None:
        uploaded = self.library.folder.subtitles(video.id)
        if uploaded.exists():
            cues = [Cue(**cue) for cue in json.loads(uploaded.read_bytes())]
            self._store_speech(video, ALWAYS, cues)
            self.library.contents.forget_voices(video.id)
            self.library.catalog.finish_step(video.id, SUBTITLED)
        elif not video.info.has_audio:
            self._store_speech(video, ALWAYS, self._track(video).cues)

    def _transcribe(self, video: Video, start_s: float, report: Callable[[float], None]) -> None:
        """The file's own subtitles are kept, and Whisper adds what they leave out."""
        if SUBTITLED in self.library.catalog.finished_steps(video.id):
            return
        span = Span(*(self._pause_near(video, edge_s) for edge_s in (start_s, start_s + SPEECH_STEP_S)))
        if span.length_s > 0:
            samples, track = self._decode(read_audio, video, span.start_s, span.end_s), self._track(video)
            near = [cue for cue in track.cues if span.overlaps(Span(cue.start_s, cue.end_s))]
            heard = self._speech.transcribe(samples.result(), span.start_s, replace(track, cues=near))
            written = [cue for cue in near if span.holds(cue.start_s)]
            known = self.library.contents.voices(video.id, before_s=span.start_s)
            cues, voices = self._speech.attribute(samples.result(), span.start_s, [*written, *heard], known)
            report(1.0)  # stops here if subtitles have arrived meanwhile
            self.library.contents.put_voices(video.id, span, voices)
            self._store_speech(video, span, cues)

    def _store_speech(self, video: Video, span: Span, cues: Sequence[Cue]) -> None:
        self.library.store_texts(video.id, span, "speech", said := spoken(video, cues))
        if said:
            self.library.catalog.update(video.id, answerable=True)

    def _titles(self, video: Video, span: Span, _: Any) -> None:
        """Speech is embedded again, with the title of the slide that it is spoken under."""
        contents = self.library.contents
        if any(screen.title for screen in contents.texts(video.id, "screen")):
            said = [text for text in contents.texts(video.id, "speech", span) if span.holds(text.start_s)]
            self.library.index_texts(video.id, span, "speech", said)

    def _track(self, video: Video) -> Subtitles:
        """Kept while the video is ingested, since reading it takes a pass over the whole file."""
        if (track := self._tracks.get(video.id)) is None:
            self._tracks[video.id] = track = self._decode(embedded_subtitles, video).result()
        return track

    def _pause_near(self, video: Video, time_s: float) -> float:
        if not 0 < time_s < video.info.duration_s:
            return min(time_s, video.info.duration_s)
        return self._decode(quiet_point, video, time_s).result()

    def _screens(self, video: Video, ahead: Sequence[Chunk], _: Any) -> None:
        def frames_at(times_s: list[float]) -> list[bytes]:
            return self._decode(read_frames, video, times_s, max_side=SCREEN_PX).result()

        if screen := self._screen:
            read = partial(read_screens, screen, self.library, video.id, frames_at)
            screens = self._first_of(
                "screen", video, ahead, lambda chunk: self._readers.submit(read, chunk)
            ).result()
            self.library.store_texts(video.id, Span(ahead[0].start_s, ahead[0].end_s), "screen", screens)

    def _summarise(self, video: Video, report: Callable[[float], None]) -> None:
        catalog = self.library.catalog
        catalog.update(video.id, searchable=True)
        work = self._dependencies.global_memory.build(catalog.get(video.id), report)
        self._summaries[video.upload_id] = summary = asyncio.run_coroutine_threadsafe(work, self._loop)
        catalog.warn(video.id, summary.result(), replacing=NO_SUMMARY)

    def _decode(
        self, function: Callable[..., Result], video: Video, *arguments: Any, **options: Any
    ) -> Future[Result]:
        return self._decoders.submit(
            function, self.library.folder.source(video.id), video.info, *arguments, **options
        )


def spoken(video: Video, cues: Sequence[Cue]) -> list[Passage]:
    """The part of these cues that lies within the video."""
    said = (
        Passage(max(0.0, c.start_s), min(c.end_s, video.span.end_s), "speech", c.text, c.speaker)
        for c in cues
    )
    return sorted((passage for passage in said if passage.length_s > 0), key=lambda passage: passage.start_s)


def _damaged(chunk: Span, analysis: ChunkAnalysis) -> list[Span]:
    """Analysis warns of damage only: the holes between its blocks, or else flawed frames somewhere."""
    if not analysis.warnings:
        return []
    ends_s = [chunk.start_s, *(block.end_s for block in analysis.blocks)]
    starts_s = [*(block.start_s for block in analysis.blocks), chunk.end_s]
    return [hole for hole in map(Span, ends_s, starts_s) if hole.length_s > TOLERANCE_S] or [chunk]
