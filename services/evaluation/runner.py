"""Asks the questions that a results file does not yet answer."""

import time
from collections import defaultdict
from collections.abc import Iterator

from services.evaluation.question import EvaluationError, Question
from services.evaluation.results import Result, ResultsFile, Run
from services.evaluation.scoring import Reply, score
from services.evaluation.videos import VideoFolder
from services.hosting.client import Client, ServiceError


def unanswered(questions: list[Question], results: ResultsFile, videos: VideoFolder) -> list[Question]:
    """Refuses to go on if the earlier answers were about other video files."""
    sizes = {result.question.video: result.video_bytes for result in results.latest.values() if result.reply}
    for name, size in sizes.items():
        try:
            path = videos.find(name)
        except EvaluationError:
            continue  # a finished video may be deleted to make room for the next
        if path.stat().st_size != size:
            raise results.refusal(f"holds results for a different file than {path}")
    return [question for question in questions if not results.is_answered(question)]


def ask_all(client: Client, questions: list[Question], videos: VideoFolder, run: Run) -> Iterator[Result]:
    """A result for every question, one video at a time. A failure costs only its own questions."""
    by_video = defaultdict(list)
    for question in questions:
        by_video[question.video].append(question)
    for name, asked in by_video.items():
        try:
            path = videos.find(name)
            size = path.stat().st_size
            video = client.ingest(path)
            if video["status"] != "ready":
                raise EvaluationError(f"{path} could not be ingested: {video['error']}")
        except (EvaluationError, ServiceError, OSError) as error:
            yield from (_failure(run, question, error) for question in asked)
        else:
            yield from (_ask(client, question, video["id"], size, run) for question in asked)


def _ask(client: Client, question: Question, video_id: str, video_bytes: int, run: Run) -> Result:
    started = time.perf_counter()
    try:
        body = client.ask(
            question=question.question,
            video_id=video_id,
            options=question.options or None,
            strategy=run.strategy,
            without=run.without,
        )
    except ServiceError as error:
        return _failure(run, question, error)
    seconds = round(time.perf_counter() - started, 3)
    reply = Reply.model_validate(body)
    return Result(
        run=run,
        question=question,
        video_bytes=video_bytes,
        seconds=seconds,
        score=score(question, reply),
        reply=reply,
    )


def _failure(run: Run, question: Question, error: Exception) -> Result:
    return Result(
        run=run, question=question, error=str(error.detail if isinstance(error, ServiceError) else error)
    )
