"""Ends a decoder process that has stopped making progress. It does nothing outside the pool."""

import faulthandler
import time

_patience_s = 0.0
_armed_at = 0.0


def arm(patience_s: float) -> None:
    """Exit unless `progress` or `disarm` is called within `patience_s`, even from inside stuck C code."""
    global _patience_s, _armed_at
    _patience_s, _armed_at = patience_s, time.monotonic()
    faulthandler.dump_traceback_later(patience_s, exit=True)


def progress() -> None:
    if _patience_s and time.monotonic() - _armed_at > _patience_s / 10:
        arm(_patience_s)


def disarm() -> None:
    global _patience_s
    _patience_s = 0.0
    faulthandler.cancel_dump_traceback_later()
