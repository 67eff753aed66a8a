"""Questions in everyday wording about real, unjoined footage."""
