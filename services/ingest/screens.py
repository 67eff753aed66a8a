"""The text that is on screen during one chunk."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, islice, pairwise

from agents.ocr.gate import Band, is_full_of_print, look_alike
from agents.ocr.reader import ScreenReader
from agents.ocr.stays import passages_of, whole_screens
from memory.library import Library
from memory.records import Passage, Span, Still
from motion.chunks import Chunk

SAMPLE_S = 1.0
FRAMES_AT_ONCE = 64

FramesAt = Callable[[list[float]], list[bytes]]


def read_screens(
    reader: ScreenReader, library: Library, video_id: str, frames_at: FramesAt, chunk: Chunk
) -> list[Passage]:
    """A screen full of print is followed second by second. Any other is read at each changed picture."""
    stills = library.contents.stills(video_id, Span(chunk.start_s, chunk.end_s))
    thumbnails = {still: library.still_jpeg(video_id, still) for still, _ in stills if not still.box}
    changed = [still for still, vector in stills if vector is not None and not still.box]
    edges_s = [*(still.start_s for still in changed), chunk.end_s]
    spans = {still: Span(*edges) for still, edges in zip(changed, pairwise(edges_s), strict=True)}
    bands = {still: reader.text_bands(thumbnails[still]) for still in changed}
    passages: list[Passage] = []
    single: dict[Still, list[Band]] = {}
    for is_full, group in groupby(changed, lambda s: bool(bands[s]) and is_full_of_print(thumbnails[s])):
        run = list(group)
        if is_full:
            passages += _follow(reader, frames_at, Span(run[0].start_s, spans[run[-1]].end_s), thumbnails)
        else:
            single |= {still: bands[still] for still in run if bands[still]}
    frames = _frames(frames_at, [still.time_s for still in single])
    texts = reader.read(zip(frames, single.values(), strict=True))
    passages += whole_screens([(spans[still], text) for still, text in zip(single, texts, strict=True)])
    return sorted(passages, key=lambda passage: passage.start_s)


def _follow(
    reader: ScreenReader, frames_at: FramesAt, span: Span, thumbnails: dict[Still, bytes]
) -> list[Passage]:
    calm = [
        Span(a.time_s, b.time_s)
        for a, b in pairwise(still for still in thumbnails if still.overlaps(span))
        if look_alike(thumbnails[a], thumbnails[b])
    ]
    times_s = span.spaced_times(math.ceil(span.length_s / SAMPLE_S))
    half_s = span.length_s / len(times_s) / 2
    resting = [any(rest.holds(time_s) for rest in calm) for time_s in times_s]
    times_s = [time_s for at, time_s in enumerate(times_s) if not (at and resting[at - 1] and resting[at])]
    read = list(reader.follow(_frames(frames_at, times_s)))
    starts_s = [round(times_s[at] - half_s, 3) for at, _ in read[1:]]
    spans = (Span(*edges) for edges in pairwise([span.start_s, *starts_s, span.end_s]))
    return passages_of([(shown, rows) for shown, (_, rows) in zip(spans, read, strict=True)])


def _frames(frames_at: FramesAt, times_s: Sequence[float]) -> Iterator[bytes]:
    """A few at a time, as a chunk is as long as its file's longest wait for a key frame."""
    remaining = iter(times_s)
    while some := list(islice(remaining, FRAMES_AT_ONCE)):
        yield from frames_at(some)
