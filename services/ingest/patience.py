"""How long a caller stays with an ingest that waits out an outage: the cause may be a wrong address."""

import time

PATIENCE_S = 300.0


class Patience:
    def __init__(self) -> None:
        self._last_work = time.monotonic()

    def lasts(self, waiting: str | None) -> bool:
        """Call this at each look at a video, with its `waiting`."""
        if not waiting:
            self._last_work = time.monotonic()
        return time.monotonic() - self._last_work <= PATIENCE_S
