"""Cuts, one after another, through OpenTimelineIO: its own format, Final Cut Pro 7 XML and CMX 3600 EDL."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

from opentimelineio import adapters, schema
from opentimelineio.opentime import RationalTime, TimeRange

from memory.records import DAY_S
from services.exports.cuts import Cut, picture_size, timecode_rate
from services.exports.formats import ExportError
from services.exports.moments import Places, file_name
from services.exports.text import one_line

EDL_TITLE_CHARACTERS, EDL_COMMENT_CHARACTERS = 70, 200
# By whether there is a picture, and by the channels of sound.
EDL_CHANNELS = {(True, 0): "V", (True, 1): "B", (True, 2): "AA/V", (False, 1): "A", (False, 2): "AA"}


def to_otio(title: str, cuts: Sequence[Cut], places: Places) -> str:
    """Each clip keeps the rate of its file."""
    timeline = _timeline(title, cuts[0].rate)
    for kind, channel in _tracks(cuts, most_channels=1):
        track = schema.Track(f"{kind} 1", kind=kind)
        for cut in cuts:
            span = _range(cut.origin + cut.start, cut.end - cut.start, cut.rate)
            track.append(_item(cut, span, channel, places))
        timeline.tracks.append(track)
    return str(adapters.write_to_string(timeline, "otio_json"))


def to_xml(title: str, cuts: Sequence[Cut], places: Places) -> str:
    """The format counts every clip at the sequence's rate, and has a track for each channel of sound."""
    cuts = [replace(cut, rate=timecode_rate(cut.rate)) for cut in cuts]
    rate, timeline = cuts[0].rate, _timeline(title, cuts[0].rate)
    timeline.metadata["fcp_xml"] = {"media": {"video": {"format": _picture(*picture_size(cuts), rate)}}}
    for kind, channel in _tracks(cuts, most_channels=2):
        track = schema.Track(kind=kind)
        for number, cut in enumerate(cuts):
            origin = cut.origin * rate / cut.rate
            start = origin + math.ceil(cut.start * rate / cut.rate)
            item = _item(cut, _range(start, cut.frames_at(rate), rate), channel, places)
            if isinstance(item, schema.Clip):
                item.metadata["number"] = number  # the adapter writes equal clips only once
                item.media_reference.metadata["fcp_xml"] = _file(cut)
                for marker in item.markers:  # the adapter takes the file's timecode off clips only
                    marker.marked_range = _range(start - origin, 0, rate)
                if channel:
                    item.metadata["fcp_xml"] = {"sourcetrack": {"mediatype": "audio", "trackindex": channel}}
            track.append(item)
        timeline.tracks.append(track)
    return str(adapters.write_to_string(timeline, "fcp_xml"))


def to_edl(title: str, cuts: Sequence[Cut]) -> str:
    """The adapter writes events for the picture alone, and no frame code mode. Both are added to its text."""
    cuts = [replace(cut, rate=timecode_rate(cut.rate)) for cut in cuts]
    _require_edl_can_hold(cuts)
    drops_frames = any(cut.drops_frames for cut in cuts)
    # The adapter always drops frames at 29.97. Timecode that does not is the same as at 30.
    rate = cuts[0].rate if drops_frames else Fraction(round(cuts[0].rate))
    track = schema.Track()
    for cut in cuts:
        name, text = file_name(cut.moment.video), one_line(cut.moment.text)[:EDL_COMMENT_CHARACTERS]
        span = _range(cut.origin + cut.start, cut.end - cut.start, rate)
        comments = {"cmx_3600": {"comments": [f"COMMENT: {text}"] if text else []}}
        track.append(schema.Clip(name, schema.ExternalReference(name), span, comments))
    text = adapters.write_to_string(
        schema.Timeline(tracks=[track]), "cmx_3600", rate=float(rate), style="premiere", reelname_len=None
    )
    channels = (EDL_CHANNELS[c.moment.video.info.has_video, min(c.timebase.channels, 2)] for c in cuts)
    events = re.sub(r"(?m)^(\d+ +AX +)V {4}", lambda event: f"{event[1]}{next(channels):5}", text)
    mode = "DROP FRAME" if drops_frames else "NON-DROP FRAME"
    return f"TITLE: {one_line(title)[:EDL_TITLE_CHARACTERS]}\nFCM: {mode}\n\n{events}"


def _require_edl_can_hold(cuts: Sequence[Cut]) -> None:
    instead = "Choose the format otio, xml or fcpxml."
    if len(rates := sorted({cut.rate for cut in cuts})) > 1:
        listed = " and ".join(f"{float(rate):.5g}" for rate in rates)
        raise ExportError(f"An EDL has one frame rate, but these videos have {listed}. {instead}")
    last = max(sum(cut.end - cut.start for cut in cuts), *(cut.origin + cut.end for cut in cuts))
    if last >= DAY_S * rates[0]:
        raise ExportError(f"An EDL's timecode ends at 24 hours, and these moments go past that. {instead}")


def _timeline(title: str, rate: Fraction) -> schema.Timeline:
    return schema.Timeline(one_line(title), global_start_time=RationalTime(0, float(rate)))


def _tracks(cuts: Sequence[Cut], most_channels: int) -> list[tuple[str, int]]:
    """Each track's kind and channel. The picture is channel 0."""
    channels = min(most_channels, max(cut.timebase.channels for cut in cuts))
    sound = [(schema.TrackKind.Audio, channel + 1) for channel in range(channels)]
    return [(schema.TrackKind.Video, 0), *sound]


def _item(cut: Cut, span: TimeRange, channel: int, places: Places) -> schema.Clip | schema.Gap:
    """The moment's text is a marker on its first clip."""
    video = cut.moment.video
    first_channel = 0 if video.info.has_video else 1
    if not first_channel <= channel <= cut.timebase.channels:
        return schema.Gap(duration=span.duration)
    media = schema.ExternalReference(places.media(video), _range(cut.origin, cut.file_frames, cut.rate))
    media.name = file_name(video)
    clip = schema.Clip(media.name, media, span)
    if channel == first_channel and (text := one_line(cut.moment.text)):
        clip.markers.append(
            schema.Marker(text, TimeRange(span.start_time, RationalTime(0, span.duration.rate)))
        )
    return clip


def _range(start: int | Fraction, frames: int, rate: Fraction) -> TimeRange:
    return TimeRange(RationalTime(float(start), float(rate)), RationalTime(frames, float(rate)))


def _file(cut: Cut) -> dict[str, Any]:
    info, sound, media = cut.moment.video.info, cut.timebase, {}
    if info.has_video:
        media["video"] = _picture(info.width, info.height, cut.rate)
    if sound.channels:
        samples = {"samplerate": sound.sample_rate_hz}
        media["audio"] = {"samplecharacteristics": samples, "channelcount": sound.channels}
    return {"media": media, "timecode": {"displayformat": "DF" if cut.drops_frames else "NDF"}}


def _picture(width: int, height: int, rate: Fraction) -> dict[str, Any]:
    counted = {"timebase": round(rate), "ntsc": "FALSE" if rate.denominator == 1 else "TRUE"}
    size = {"width": width, "height": height, "pixelaspectratio": "square"}
    return {"samplecharacteristics": {"rate": counted, **size}}
