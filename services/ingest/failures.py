"""Tells the failures that pass, for which a video waits, from those that end its ingest."""

import logging

from agents.errors import EndpointError, RefusalError
from memory.catalog.database import is_unavailable
from memory.embedding.model_files import ModelUnavailableError
from memory.errors import CATALOG_DOWN, DISK_FULL, ConflictError, IndexUnavailableError, is_disk_full
from motion.errors import MediaError

log = logging.getLogger(__name__)

EXPECTED = (MediaError, RefusalError, ModelUnavailableError, ConflictError)


def outage(error: Exception) -> str | None:
    """What is down, if this failure is no fault of the video or of the request."""
    if is_disk_full(error):
        return DISK_FULL
    if is_unavailable(error):
        return CATALOG_DOWN
    if isinstance(error, EndpointError | IndexUnavailableError) and not isinstance(error, RefusalError):
        return str(error)
    return None


def reason(error: Exception) -> str:
    """For a failure that is no outage."""
    if isinstance(error, EXPECTED):
        log.warning("Ingest failed. %s", error)
        return str(error)
    log.error("Ingest failed", exc_info=error)
    return f"Ingest failed unexpectedly ({type(error).__name__}). See the log, then retry."
