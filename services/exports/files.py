"""Writes an export in the format that was asked for."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from memory.library import Library
from memory.records import Video
from motion.timebase import Timebase
from services.exports import notes, table, timelines
from services.exports.cuts import cuts_of
from services.exports.document import Document
from services.exports.fcpxml import to_fcpxml
from services.exports.formats import ExportError, ListFormat, NotesFormat
from services.exports.moments import Moment, Places, file_name
from services.exports.text import stem


@dataclass(frozen=True)
class Listing:
    title: str
    kind: str
    """What the moments are, as the key that JSON has them under."""
    moments: Sequence[Moment]
    answer: str = ""


def notes_file(library: Library, video: Video, title: str, places: Places, format: NotesFormat) -> bytes:
    document = notes.notes(library, video, places)
    if format == "json":
        return json.dumps({"markdown": document.markdown()}).encode()
    return _packed(document, title, format)


def list_file(
    library: Library, listing: Listing, timebases: Mapping[str, Timebase], places: Places, format: ListFormat
) -> bytes:
    title, cuts = listing.title, cuts_of(listing.moments, timebases)
    match format:
        case "md" | "zip":
            return _packed(
                notes.listing(library, title, listing.answer, listing.moments, places), title, format
            )
        case "json":
            return json.dumps({listing.kind: table.rows_of(cuts, places)}).encode()
        case "csv":
            return table.to_csv(table.rows_of(cuts, places))
    _require_timeline_can_hold(listing.moments)
    if format == "edl":
        return timelines.to_edl(title, cuts).encode()
    write = {"otio": timelines.to_otio, "xml": timelines.to_xml, "fcpxml": to_fcpxml}[format]
    return write(title, cuts, places).encode()


def _require_timeline_can_hold(moments: Sequence[Moment]) -> None:
    if not moments:
        raise ExportError("There are no moments to put on a timeline. Search or ask in other words.")
    named: dict[str, str] = {}
    for video in (moment.video for moment in moments):
        if (other_id := named.setdefault(file_name(video), video.upload_id)) != video.upload_id:
            raise ExportError(
                f"The videos {other_id} and {video.id} are both named {video.name!r}, so an editor would "
                "take one for the other. Rename one of them, and its file."
            )


def _packed(document: Document, title: str, format: str) -> bytes:
    return document.zipped(stem(title)) if format == "zip" else document.markdown().encode()
