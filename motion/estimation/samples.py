"""Reduces each decoded frame of a chunk to what analysis needs, so that few full frames stay in memory."""

import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from av.video.frame import PictureType

from motion.chunks import CONTEXT_S, Chunk
from motion.decoding.decoder import Decoder, Shown
from motion.decoding.render import Pixels
from motion.estimation.thumbnails import Cells, Thumbnailer, cell_means
from motion.estimation.vectors import EXPORT_OPTIONS, EXPORTING_CODECS, Grid, stored_grid
from motion.records import MediaInfo

LONGEST_ANCHOR_GAP_S = 0.21  # with P-frames further apart than this, quick movements would be missed
_LONGEST_SKIP_S = 0.14  # about one step
_KEEP_EVERY_S = 0.45


@dataclass(frozen=True)
class Sample:
    time_s: float
    thumbnail: Pixels
    cells: Cells
    key: bool
    anchor: bool  # a good place to end a step: not a B-frame, or in a file whose vectors are not used
    grid: Grid | None
    grid_from_s: float  # the time of the frame that `grid` is measured from
    shown: Shown | None  # kept now and then, as a candidate for its block's picture
    after_loss_s: float | None  # where the picture stopped, if frames are missing before this one
    cut_s: float | None = None  # the first frame of a new shot, if one began since the previous sample


def uses_stored_vectors(info: MediaInfo) -> bool:
    return info.codec in EXPORTING_CODECS and info.anchor_gap_s <= LONGEST_ANCHOR_GAP_S


def analysis_decoder(path: str | Path, info: MediaInfo) -> Decoder:
    """A decoder that leaves out what analysis does not need."""
    # Without deblocking, errors build up until the next key frame. Shrinking an HD frame hides most.
    rough = min(info.width, info.height) >= 720 and info.longest_gop_s <= 300 * info.frame_s
    options = {"skip_loop_filter": "all"} if rough and info.codec in ("h264", "hevc") else {}
    if uses_stored_vectors(info):
        decoder = Decoder(path, info, options | EXPORT_OPTIONS)
        decoder.skip_before_s = math.inf
    else:
        decoder = Decoder(path, info, options)
        decoder.skip_gap_s = _LONGEST_SKIP_S
    return decoder


def read_samples(decoder: Decoder, info: MediaInfo, chunk: Chunk, *, keep_frames: bool) -> Iterator[Sample]:
    """Samples from a little before the chunk until a little after it."""
    shrink, stored = Thumbnailer(info), uses_stored_vectors(info)
    anchor_s = kept_s = previous_s = -math.inf
    with closing(decoder.frames(chunk.start_s - CONTEXT_S)) as frames:
        for shown in _from(frames, chunk.start_s - CONTEXT_S):
            time_s, frame = shown.time_s, shown.frame
            anchor = not stored or frame.pict_type != PictureType.B
            keep = keep_frames and time_s - kept_s >= _KEEP_EVERY_S
            losses = [*decoder.missing_s[-1:], *info.gaps_s] if time_s - previous_s > CONTEXT_S else []
            lost_s = min((a for a, b in losses if previous_s < (a + b) / 2 < time_s), default=None)
            thumbnail = shrink(frame)
            grid = stored_grid(frame, info) if stored else None
            yield Sample(
                *(time_s, thumbnail, cell_means(thumbnail), frame.key_frame, anchor, grid, anchor_s),
                shown=shown if keep else None,
                after_loss_s=lost_s,
            )
            if time_s >= chunk.end_s + CONTEXT_S:
                return
            anchor_s, kept_s, previous_s = time_s if anchor else anchor_s, time_s if keep else kept_s, time_s


def _from(frames: Iterator[Shown], start_s: float) -> Iterator[Shown]:
    """The frame on screen at `start_s`, and all after it."""
    first = None
    for shown in frames:
        if shown.time_s > start_s:
            yield from filter(None, (first, shown))
            first = None
            break
        first = shown
    yield from filter(None, [first])
    yield from frames
