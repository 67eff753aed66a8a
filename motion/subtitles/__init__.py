"""Reads and writes subtitles."""
