"""The user's own questions, in the JSON Lines format of `gopzoom eval`."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from string import ascii_uppercase

import numpy as np

from agents.llm.adapter import Task
from agents.llm.prompt import thinned
from agents.roles.motion_agent import MotionQuestion
from memory.records import Span
from motion.analysis import analyse_chunk
from motion.chunks import Chunk, plan_chunks
from motion.errors import MediaError
from motion.records import Block
from services.evaluation.formats import read_questions
from services.evaluation.question import Question
from services.evaluation.videos import VideoFolder
from services.training.dataset import Dataset, Item, Source, Split, TrainingError, pick, shuffled
from services.training.motion_task import Case
from services.training.sequences import FrameSequence, Query

MOST_HELD_OUT_ROWS = 128
LONGEST_MOTION_S = 60.0
QUERIES_A_REEL = 12
Rows = dict[str, list[Question]]


def read_rows(data: Path, root: Path, task: Task, seed: int) -> tuple[Split, Rows]:
    """Every row is checked now, so that a bad one does not end the run an hour in."""
    folder, by_file = VideoFolder(root), defaultdict(list)
    for row in read_questions(data, "gopzoom"):
        if not (row.answer if task == "motion" else row.windows):
            field = "an answer" if task == "motion" else "windows"
            raise TrainingError(
                f"{data}: question {row.id} needs {field} to train {task}. Add that, or remove it."
            )
        by_file[folder.find(row.video)].append(row)
    sources, rows = [], {}
    for files in shuffled(by_file, seed):
        try:
            sources.append(source := Source.open(files[0], root))
        except MediaError as error:
            raise TrainingError(f"{files[0]}: {error}") from None
        rows[source.name] = [row for file in files for row in by_file[file]]
        for row in rows[source.name]:
            if problem := _problem(source, row, task):
                raise TrainingError(f"{data}: question {row.id} {problem}.")
    return Split.of(sources, 1), rows


def labelled_cases(split: Split, rows: Rows, frame_count: int) -> Dataset[Sequence[Case]]:
    @lru_cache(4096)
    def analysed(name: str, index: int) -> list[Block]:
        source = next(source for source in [*split.training, *split.held_out] if source.name == name)
        chunk = plan_chunks(source.path, source.info)[index]
        return analyse_chunk(source.path, source.info, chunk, pictures=False).blocks

    def cases(source: Source, row: Question, _: np.random.Generator) -> list[Case]:
        span = _windows(source, row)[0]
        chunks = enumerate(plan_chunks(source.path, source.info))
        near = [b for at, chunk in chunks if _span(chunk).overlaps(span) for b in analysed(source.name, at)]
        if not (blocks := thinned([block for block in near if _span(block).overlaps(span)], frame_count)):
            raise TrainingError(f"{source.name} is damaged where question {row.id} points. Remove it.")
        frames = source.frames([_span(block).within(span).middle_s for block in blocks])
        answer = row.options[ascii_uppercase.index(row.answer[0])] if row.options else row.answer[0]
        return [Case(frames, blocks, MotionQuestion(row.question, tuple(row.options)), answer)]

    return _dataset(split, rows, cases)


def labelled_sequences(split: Split, rows: Rows, frame_count: int) -> Dataset[FrameSequence]:
    def sequence(source: Source, row: Question, rng: np.random.Generator) -> FrameSequence:
        span = _stretch(source, row, frame_count)
        frames = source.frames(span.spaced_times(frame_count))
        # In training, the video's other questions come almost free once its frames have been read.
        others = pick(rng, rows[source.name], QUERIES_A_REEL) if source in split.training else []
        queries = [Query(row.question, [w.within(span) for w in _windows(source, row) if w.overlaps(span)])]
        for other in others:
            seen = [w.within(span) for w in _windows(source, other) if any(w.holds(f.time_s) for f in frames)]
            if seen and other is not row:
                queries.append(Query(other.question, seen))
        return FrameSequence(span, frames, queries)

    return _dataset(split, rows, sequence)


def _dataset(
    split: Split, rows: Rows, build: Callable[[Source, Question, np.random.Generator], Item]
) -> Dataset[Item]:
    training, held_out = (
        [(source, row) for source in sources for row in rows[source.name]]
        for sources in (split.training, split.held_out)
    )
    rng = np.random.default_rng(0)
    scored = [build(source, row, rng) for source, row in thinned(held_out, MOST_HELD_OUT_ROWS)]
    return Dataset(lambda rng: build(*training[rng.integers(len(training))], rng), scored)


def _stretch(source: Source, row: Question, frame_count: int) -> Span:
    """The whole video, or where its frames would miss the first window, a stretch around that.

    A row always gets the same one, so that its frames' features are computed once.
    """
    end_s, window = source.info.duration_s, _windows(source, row)[0]
    if (window_s := max(window.length_s, 1.0)) * frame_count >= end_s:
        return Span(0.0, end_s)
    size, place = np.random.default_rng(zlib.crc32(row.id.encode())).random(2).tolist()
    length_s = window_s * frame_count * (1 - size / 3)
    start_s = min(max(0.0, window.start_s - place * (length_s - window.length_s)), end_s - length_s)
    return Span(start_s, start_s + length_s)


def _problem(source: Source, row: Question, task: Task) -> str | None:
    windows = _windows(source, row)
    if any(window.length_s <= 0 for window in windows):
        return f"has a window past the end of {source.name} ({source.info.duration_s:.1f} s). Use seconds"
    if task == "motion" and windows[0].length_s > LONGEST_MOTION_S:
        return f"covers more than {LONGEST_MOTION_S:g} s. Give it a window around the motion"
    return None


def _windows(source: Source, row: Question) -> list[Span]:
    whole = Span(0.0, source.info.duration_s)
    return [Span(*window).within(whole) for window in row.windows] or [whole]


def _span(part: Block | Chunk) -> Span:
    return Span(part.start_s, part.end_s)
