"""Commands that search and ask."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from motion.times import clock
from services.cli.library import Collection, ingest_file
from services.cli.output import JsonFlag, progress_bar, show

WHOLE_LIBRARY = "all"


def ask(
    target: Annotated[str, typer.Argument(metavar="FILE_OR_ID", help="A file, a video's id, or `all`.")],
    question: str,
    option: Annotated[list[str] | None, typer.Option(help="A text to choose from; repeatable.")] = None,
    strategy: Annotated[Literal["auto", "gopagen", "zoomv", "uniform"], typer.Option()] = "auto",
    start_s: Annotated[float | None, typer.Option("--start", help="Seconds.")] = None,
    end_s: Annotated[float | None, typer.Option("--end", help="Seconds.")] = None,
    collection: Collection = None,
    as_json: JsonFlag = False,
) -> None:
    """Answer a question about a video, ingesting it first if it is new."""
    from services.hosting.client import connect
    from services.settings import load_settings

    is_file = Path(target).is_file()
    if not is_file and not re.fullmatch(r"\w+", target):
        raise typer.BadParameter(f"there is no file {target!r}.", param_hint="FILE_OR_ID")
    if not question.strip():
        raise typer.BadParameter("the question is empty.", param_hint="QUESTION")
    body: dict[str, Any] = {"options": option, "strategy": strategy, "start_s": start_s, "end_s": end_s}
    # A gateway that lives for this one question would not finish a page.
    with connect(load_settings().model_copy(update={"background_pages": False}), ingests=is_file) as client:
        if is_file:
            body["video_id"] = ingest_file(client, Path(target), collection=collection)["id"]
        else:
            body |= {"video_id": None if target == WHOLE_LIBRARY else target, "collection": collection}
        with progress_bar("Asking") as update:
            reply = client.ask_aloud(lambda step: update(step["detail"], None), question=question, **body)
    show(reply, as_json, _answer)


def search(
    query: str,
    video_id: Annotated[str | None, typer.Option("--video", help="Search one video.")] = None,
    collection: Collection = None,
    limit: int = 10,
    as_json: JsonFlag = False,
) -> None:
    """Find moments by picture, speech, on-screen text or motion."""
    from services.hosting.client import connect

    body = {"query": query, "video_id": video_id, "collection": collection, "limit": limit}
    with connect(ingests=False, answers=False) as client:
        reply = client.json("POST", "/search", json=body)
    show(
        reply,
        as_json,
        lambda reply: [f"{h['score']:.2f} {_moment(h)}" for h in reply["hits"]] or ["Nothing found."],
    )


def _answer(reply: dict[str, Any]) -> Iterator[str]:
    guess = "" if reply["found"] or reply["verdict"] == "no" else ", a guess"
    choice = f"({reply['choice']}{guess}) " if reply["choice"] else ""
    yield from f"{choice}{reply['answer']}".splitlines()
    yield from (f"  {_moment(citation)}" for citation in reply["citations"])
    confidence = "" if reply["confidence"] is None else f"confidence {reply['confidence']:.2f}, "
    yield f"  {confidence}" + "{frames} frames, {model_calls} calls, {seconds:.1f} s".format(**reply["usage"])


def _moment(moment: dict[str, Any]) -> str:
    clock_time = f" ({moment['clock_time']})" if moment["clock_time"] else ""
    times = f"{clock(moment['start_s'])}-{clock(moment['end_s'])}"
    return f"{moment['video_name']} {times}{clock_time}  {moment['text']}".rstrip()
