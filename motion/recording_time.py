"""When a recording began, by the file's tag or else by the name that its camera gave it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

from motion.records import MediaInfo

_EARLIEST_YEAR = 1990
_CLOCK_LEAD = timedelta(days=2)  # how far a camera's zone and drift may put it ahead of this machine
# Only year first, down to the second: 06-07-2026 and 260607 can each be read in two ways.
_STAMP = re.compile(
    r"""(?P<utc>GMT|UTC|PXL_)?  # Zoom and Pixel phones name their files in UTC
    (?<!\d)(?P<year>\d{4})[-_.]?(?P<month>\d\d)[-_.]?(?P<day>\d\d)
    (?:[-_.T ]{0,3}|[-_ ]at[-_ ])
    (?:(?P<packed>\d{6})|(?P<parted>\d\d?[-_.:h]\d\d[-_.:m]\d\d)s?)
    (?:\d{3}|\.\d+)?(?!\d)
    (?:[-_\s]?(?P<half>[AP]M)(?![a-z]))?
    (?:
        (?P<named>Z|[-_ ]?(?:UTC|GMT))(?![a-z])(?P<shift>[-+]\d\d?(?:[:_]?\d\d)?(?!\d))?
        # Unless a T marks the time as ISO 8601, -0500 is more likely a serial number.
        | (?P<offset>\+\d\d[:_]?\d\d|-\d\d:\d\d|(?<=T\d{6})-\d{4}|(?<=T.{8})-\d{4})(?!\d)
    )?""",
    re.VERBOSE | re.IGNORECASE,
)


_HASH = re.compile(r"(?=\d*[a-f]+\d+[a-f])[\da-f]{20,}")  # may hold any digits by chance


@dataclass(frozen=True)
class RecordingTime:
    moment: datetime  # with its offset
    source: Literal["tag", "name"]


def recording_time(info: MediaInfo, name: str) -> RecordingTime | None:
    """A time that states no zone is taken as this machine's local time."""
    if info.recorded_at:
        with suppress(ValueError, OverflowError, OSError):
            return RecordingTime(_zoned(datetime.fromisoformat(info.recorded_at)), "tag")
    moments = list(_moments(_HASH.sub("", name)))
    if not moments:
        return None
    # Recorders name a file by its start and its end. Any other pair leaves open which one is meant.
    length_s = (moments[-1] - moments[0]).total_seconds()
    is_clear = len(set(moments)) == 1 or (len(moments) == 2 and 0 < length_s < 2 * info.duration_s + 60)
    return RecordingTime(moments[0], "name") if is_clear else None


def _moments(name: str) -> Iterator[datetime]:
    for found in _STAMP.finditer(name):
        hour, minute, second = map(int, re.findall(r"\d\d?", found["packed"] or found["parted"]))
        if found["half"] and hour <= 12:
            hour = hour % 12 + (12 if found["half"].upper() == "PM" else 0)
        day = "-".join(found.group("year", "month", "day"))
        with suppress(ValueError, OverflowError, OSError):  # digits that are no date
            moment = _zoned(datetime.fromisoformat(f"{day}T{hour:02}:{minute:02}:{second:02}{_zone(found)}"))
            if moment.year >= _EARLIEST_YEAR and moment < datetime.now(UTC) + _CLOCK_LEAD:
                yield moment


def _zone(found: re.Match[str]) -> str:
    """In ISO 8601; empty if the name states none."""
    if stated := found["shift"] or found["offset"]:
        digits = re.sub(r"\D", "", stated)
        return stated[0] + (digits.zfill(4) if len(digits) > 2 else digits.zfill(2))
    return "Z" if found["utc"] or found["named"] else ""


def _zoned(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.astimezone()
