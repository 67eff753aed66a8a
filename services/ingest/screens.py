"""The text that is on screen during one chunk."""

from collections.abc import Callable
from dataclasses import replace

from agents.ocr.reader import ScreenReader
from memory.library import Library
from memory.records import Passage, Span
from motion.chunks import Chunk


def read_screens(
    reader: ScreenReader,
    library: Library,
    video_id: str,
    frames_at: Callable[[list[float]], list[bytes]],
    chunk: Chunk,
) -> list[Passage]:
    """Read each picture that changed and holds text. Its text lasts until the picture changes again."""
    stills = library.contents.stills(video_id, Span(chunk.start_s, chunk.end_s))
    changed = [still for still, vector in stills if vector is not None and not still.box]
    ends_s = dict(zip(changed, [still.start_s for still in changed[1:]] + [chunk.end_s], strict=False))
    gated = {
        still: bands for still in changed if (bands := reader.text_bands(library.still_jpeg(video_id, still)))
    }
    if not gated:
        return []
    frames = frames_at([still.time_s for still in gated])
    screens: list[Passage] = []
    for still, text in zip(gated, reader.read(zip(frames, gated.values(), strict=True)), strict=True):
        if screens and screens[-1].text == text and screens[-1].end_s == still.start_s:
            screens[-1] = replace(screens[-1], end_s=ends_s[still])
        elif text:
            screens.append(Passage(still.start_s, ends_s[still], "screen", text))
    return screens
