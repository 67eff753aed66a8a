"""The command that lists a video's speakers and renames them."""

from collections.abc import Iterator
from typing import Annotated, Any
from urllib.parse import quote

import typer

from motion.times import clock
from services.cli.output import JsonFlag, show


def speakers(
    video_id: Annotated[str, typer.Argument(metavar="ID")],
    rename: Annotated[
        tuple[str, str] | None, typer.Option(metavar="OLD NEW", help="Give a speaker another name.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """List who speaks in a video, or rename one of them."""
    from services.hosting.client import connect

    path = f"/videos/{quote(video_id, safe='')}/speakers"
    with connect(ingests=False, answers=False) as client:
        if rename:
            reply = client.json("PATCH", path, json={"speaker": rename[0], "name": rename[1]})
        else:
            reply = client.json("GET", path)
    show(reply, as_json, _table)


def _table(reply: dict[str, Any]) -> Iterator[str]:
    for speaker in reply["speakers"]:
        yield f"{speaker['name']}: {clock(speaker['seconds'])} in all, first at {clock(speaker['first_s'])}"
    if not reply["speakers"]:
        yield "No speakers are known in this video."
