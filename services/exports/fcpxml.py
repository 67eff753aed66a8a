"""Cuts as FCPXML, which Final Cut Pro imports.

OpenTimelineIO's adapter is not used: it has no rate for 30000/1001, and fails on a name with an apostrophe.
"""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from services.exports.cuts import Cut, picture_size, timecode_rate
from services.exports.moments import Places, file_name
from services.exports.text import one_line

HEADER = '<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE fcpxml>\n'


def to_fcpxml(title: str, cuts: Sequence[Cut], places: Places) -> str:
    rate = timecode_rate(cuts[0].rate)
    cuts = [cut if cut.timebase.rate else replace(cut, rate=rate) for cut in cuts]
    root = Element("fcpxml", version="1.8")
    resources = SubElement(root, "resources")
    event = SubElement(SubElement(root, "library"), "event", name=one_line(title))
    sequence = SubElement(
        SubElement(event, "project", name=one_line(title)),
        "sequence",
        format=_add_format(resources, rate, *picture_size(cuts)),
        duration=_time(sum(cut.frames_at(rate) for cut in cuts), rate),
        tcStart="0s",
        tcFormat="NDF",
    )
    spine, offset = SubElement(sequence, "spine"), 0
    files = {cut.moment.video.id: cut for cut in cuts}
    assets = {video_id: _add_asset(resources, cut, places) for video_id, cut in files.items()}
    for cut in cuts:
        _add_clip(spine, cut, assets[cut.moment.video.id], offset, rate)
        offset += cut.frames_at(rate)
    indent(root)
    return f"{HEADER}{tostring(root, encoding='unicode')}\n"


def _add_format(resources: Element, rate: Fraction, width: int, height: int) -> str:
    size = {"width": str(width), "height": str(height)}
    return _add_resource(resources, "format", {"frameDuration": _time(1, rate), **size})


def _add_asset(resources: Element, cut: Cut, places: Places) -> str:
    video, sound = cut.moment.video, cut.timebase
    asset = {
        "name": file_name(video),
        "src": places.media(video),
        "start": _time(cut.origin, cut.rate),
        "duration": _time(cut.file_frames, cut.rate),
        "hasVideo": str(int(video.info.has_video)),
        "hasAudio": str(int(sound.channels > 0)),
    }
    if video.info.has_video:
        asset["format"] = _add_format(resources, cut.rate, video.info.width, video.info.height)
    if sound.channels:
        asset.update(audioSources="1", audioChannels=str(sound.channels), audioRate=str(sound.sample_rate_hz))
    return _add_resource(resources, "asset", asset)


def _add_resource(resources: Element, tag: str, attributes: dict[str, str]) -> str:
    return SubElement(resources, tag, {"id": f"r{len(resources) + 1}", **attributes}).attrib["id"]


def _add_clip(spine: Element, cut: Cut, asset_id: str, offset: int, rate: Fraction) -> None:
    start = _time(cut.origin + cut.start, cut.rate)
    clip = SubElement(
        spine,
        "asset-clip",
        ref=asset_id,
        name=file_name(cut.moment.video),
        offset=_time(offset, rate),
        start=start,
        duration=_time(cut.frames_at(rate), rate),
        tcFormat="DF" if cut.drops_frames else "NDF",
    )
    if cut.rate != rate:  # or a clip of a nearby rate would change its speed
        SubElement(clip, "conform-rate", scaleEnabled="0")
    if text := one_line(cut.moment.text):
        SubElement(clip, "marker", start=start, duration=_time(1, cut.rate), value=text)


def _time(frames: int, rate: Fraction) -> str:
    return f"{frames * rate.denominator}/{rate.numerator}s" if frames else "0s"
