"""Moments as rows, for JSON and for CSV."""

import csv
import io
from collections.abc import Sequence
from typing import Any

from motion.times import clock
from services.exports.cuts import Cut
from services.exports.moments import Places
from services.exports.text import cell

COLUMNS = (
    *("number", "video_name", "start", "end", "start_s", "end_s", "duration_s"),
    *("start_frame", "end_frame", "frame_rate", "clock_time", "text", "video_id", "link"),
)


def rows_of(cuts: Sequence[Cut], places: Places) -> list[dict[str, Any]]:
    return [_row(number, cut, places) for number, cut in enumerate(cuts, 1)]


def to_csv(rows: Sequence[dict[str, Any]]) -> bytes:
    """Excel needs the byte order mark to read UTF-8."""
    file = io.StringIO()
    writer = csv.DictWriter(file, list(rows[0]) if rows else COLUMNS)
    writer.writeheader()
    writer.writerows({name: cell(v) if isinstance(v, str) else v for name, v in row.items()} for row in rows)
    return file.getvalue().encode("utf-8-sig")


def _row(number: int, cut: Cut, places: Places) -> dict[str, Any]:
    moment, video = cut.moment, cut.moment.video
    frames = (cut.start, cut.end, round(float(cut.rate), 3)) if video.info.has_video else (None, None, None)
    clock_time = video.clock_time(moment.start_s)
    values = (
        *(number, video.name, clock(moment.start_s), clock(moment.end_s)),
        *(round(seconds, 3) for seconds in (moment.start_s, moment.end_s, moment.length_s)),
        *frames,
        *(clock_time and clock_time.isoformat(), moment.text, video.id, places.link(video, moment.start_s)),
    )
    return dict(zip(COLUMNS, values, strict=True)) | dict(moment.details)
