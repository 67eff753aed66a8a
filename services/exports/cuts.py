"""Moments counted in frames, as editors count them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction

from opentimelineio import opentime

from motion.timebase import NTSC_RATES, Timebase
from services.exports.moments import Moment

TIMECODE_RATES = [*map(Fraction, (24, 25, 30, 48, 50, 60)), *(NTSC_RATES[i] for i in (0, 1, 3))]
SOUND_RATE = Fraction(25)


@dataclass(frozen=True)
class Cut:
    """A moment in whole frames of its file, counted from the first. It has at least one."""

    moment: Moment
    timebase: Timebase
    rate: Fraction

    @property
    def file_frames(self) -> int:
        return max(1, round(self.timebase.length_s * self.rate))

    @property
    def start(self) -> int:
        return min(round(self.moment.start_s * self.rate), self.file_frames - 1)

    @property
    def end(self) -> int:
        return max(self.start + 1, min(round(self.moment.end_s * self.rate), self.file_frames))

    @property
    def origin(self) -> int:
        """The file's own timecode, as the number that it gives to the first frame."""
        if self.timebase.timecode:
            with suppress(ValueError):  # a tag may hold anything
                first = opentime.from_timecode(self.timebase.timecode, float(timecode_rate(self.rate)))
                return round(float(first.to_seconds()) * self.rate)
        return 0

    @property
    def drops_frames(self) -> bool:
        """Whether the file's timecode is drop-frame."""
        return ";" in (self.timebase.timecode or "") and self.rate in (NTSC_RATES[1], NTSC_RATES[3])

    def frames_at(self, rate: Fraction) -> int:
        """Its length on a timeline. Rounding down shows nothing of the next shot."""
        return max(1, int((self.end - self.start) * rate / self.rate))


def cuts_of(moments: Sequence[Moment], timebases: Mapping[str, Timebase]) -> list[Cut]:
    """Sound alone is counted at the rate of the first picture."""
    first = next(filter(None, (timebases[moment.video.id].rate for moment in moments)), SOUND_RATE)
    return [Cut(m, timebases[m.video.id], timebases[m.video.id].rate or first) for m in moments]


def timecode_rate(rate: Fraction) -> Fraction:
    """The rate itself if timecode has it; else a multiple or a part of it (30 for 15, 60 for 120), or 30."""
    if rate in TIMECODE_RATES:
        return rate
    multiples = (usual for usual in TIMECODE_RATES if usual % rate == 0)
    parts = (usual for usual in TIMECODE_RATES if rate % usual == 0)
    return min(multiples, default=None) or max(parts, default=Fraction(30))


def picture_size(cuts: Sequence[Cut]) -> tuple[int, int]:
    """A timeline takes the size of its first picture."""
    infos = (cut.moment.video.info for cut in cuts)
    return next(((info.width, info.height) for info in infos if info.has_video), (1920, 1080))
