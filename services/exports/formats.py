"""The formats, each named by its file suffix. The command line reads this at start-up."""

from typing import Literal

NotesFormat = Literal["md", "zip", "json"]
ListFormat = Literal["csv", "md", "zip", "json", "otio", "xml", "fcpxml", "edl"]

MEDIA_TYPES = {
    "csv": "text/csv",
    "md": "text/markdown",
    "zip": "application/zip",
    "json": "application/json",
    "otio": "application/vnd.pixar.opentimelineio+json",
    "xml": "application/xml",
    "fcpxml": "application/xml",
    "edl": "text/plain",
}


class ExportError(ValueError):
    """The format cannot hold what was asked for."""
