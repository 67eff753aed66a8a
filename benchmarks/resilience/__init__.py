"""Measures what the service survives. This file holds what the parts share."""

import struct

from tests.gateway import ended, findings, srt

PATIENCE_S = 600
SAID = srt((1, 3, "A heron lands."))


def padded(clip, name, size_bytes):
    """The same video in other bytes: an MP4 with a sparse `free` box at its end."""
    with (path := clip.with_name(f"{name}.mp4")).open("wb") as file:
        file.write(clip.read_bytes() + struct.pack(">I4sQ", 1, b"free", 16 + size_bytes))
        file.truncate(file.tell() + size_bytes)
    return path


def same_results(client, video_ids, model_id):
    """Those of these videos whose ingest ends with all that was found in another copy."""
    expected = findings(client, model_id)
    ready = [video_id for video_id in video_ids if ended(client, video_id, PATIENCE_S)["status"] == "ready"]
    return [video_id for video_id in ready if findings(client, video_id) == expected]
