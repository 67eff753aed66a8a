"""Analyses a chunk, or a whole file, in one pass of the decoder."""

from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2

from motion.chunks import Chunk, plan_chunks
from motion.decoding.packets import TOLERANCE_S
from motion.errors import MediaError
from motion.estimation.blocks import group_steps, summarise
from motion.estimation.pictures import PictureChooser
from motion.estimation.samples import analysis_decoder, read_samples
from motion.estimation.shots import mark_cuts
from motion.estimation.steps import measure_steps
from motion.estimation.thumbnails import Cells, Thumbnailer, cell_means
from motion.frames import FrameReader
from motion.pool import DecoderPool, usable_cores
from motion.probe import probe
from motion.records import Block, MediaInfo, Picture
from motion.times import span

_MEMORY_BYTES = 800e6  # for all the decoders of `analyse_file`
_DECODER_BYTES = 90e6
_DECODER_BYTES_A_PIXEL = 36


@dataclass(frozen=True)
class ChunkAnalysis:
    blocks: list[Block]
    pictures: list[Picture]
    warnings: list[str]


def analyse_chunk(path: str | Path, info: MediaInfo, chunk: Chunk, *, pictures: bool) -> ChunkAnalysis:
    """The blocks of one chunk. They are the same on every run, with or without pictures."""
    cv2.setNumThreads(1)  # chunks are what runs in parallel
    decoder, shrink = analysis_decoder(path, info), Thumbnailer(info)
    blocks: list[Block] = []
    chosen: list[Picture] = []
    with closing(FrameReader(path, info)) as cut_reader, closing(FrameReader(path, info)) as picture_reader:

        def skipped_frames(start_s: float, end_s: float) -> list[tuple[float, Cells]]:
            frames = (cut_reader.at(time_s) for time_s in decoder.skipped_between(start_s, end_s))
            return [(shown.time_s, cell_means(shrink(shown.frame))) for shown in frames]

        chooser = PictureChooser(info, picture_reader)
        samples = mark_cuts(read_samples(decoder, info, chunk, keep_frames=pictures), skipped_frames)
        for steps in group_steps(measure_steps(samples, info, chunk, decoder.missing_s)):
            blocks.append(summarise(steps))
            if pictures:
                chosen += chooser.choose(blocks[-1], steps)
    return ChunkAnalysis(blocks, chosen, _warnings(chunk, blocks, decoder.damaged_s, info.frame_s))


def analyse_file(path: str | Path) -> ChunkAnalysis:
    """The blocks and warnings of a whole file, on as many cores as fit in about 1 GB."""
    info = probe(path)
    chunks = plan_chunks(path, info)
    analyse = partial(analyse_chunk, path, info, pictures=False)
    if len(chunks) == 1:  # starting a decoder process would take as long as the work
        parts = [analyse(chunks[0])]
    else:
        fitting = int(_MEMORY_BYTES / (_DECODER_BYTES + _DECODER_BYTES_A_PIXEL * info.width * info.height))
        with closing(DecoderPool(max(1, min(usable_cores(), len(chunks), fitting)))) as pool:
            parts = [future.result() for future in [pool.submit(analyse, chunk) for chunk in chunks]]
    if not any(part.blocks for part in parts):
        raise MediaError(
            "None of the picture could be decoded. Check that the file plays, then copy it again."
        )
    warnings = [*info.warnings, *(warning for part in parts for warning in part.warnings)]
    return ChunkAnalysis([block for part in parts for block in part.blocks], [], warnings)


def _warnings(chunk: Chunk, blocks: list[Block], damaged_s: list[float], frame_s: float) -> list[str]:
    ends_s = [chunk.start_s, *(block.end_s for block in blocks)]
    starts_s = [*(block.start_s for block in blocks), chunk.end_s]
    holes = [span(a, b) for a, b in zip(ends_s, starts_s, strict=True) if b - a > TOLERANCE_S]
    warnings = [f"The file is damaged: the picture is missing {' and '.join(holes)}."] if holes else []
    flawed_s = [time_s for time_s in damaged_s if any(b.start_s <= time_s < b.end_s for b in blocks)]
    if flawed_s:
        flawed = span(min(flawed_s), max(flawed_s) + max(frame_s, 0.1))
        warnings.append(f"The file is damaged: some frames {flawed} are missing or flawed.")
    return warnings
