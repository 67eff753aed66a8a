"""Timed text: subtitle files in, text tracks out of a video, SRT and WebVTT out."""

import html
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pysubs2
from av.stream import Disposition, Stream

from motion.decoding.container import open_media
from motion.decoding.packets import demux
from motion.decoding.tracks import differ_in_language, sound_tracks
from motion.errors import MediaError
from motion.records import MediaInfo
from motion.subtitles.markup import ass_lines
from motion.subtitles.names import name_of, voiced_parts, written_names
from motion.subtitles.telemetry import is_telemetry

MAX_SUBTITLE_BYTES = 32 * 2**20
SIDECAR_SUFFIXES = (".srt", ".vtt", ".ass", ".ssa", ".sbv")
# How long a cue lasts when its end is missing or is not after its start.
NOMINAL_CUE_S = 2.0
# A rolling caption follows the one that it repeats with no visible gap.
ROLLING_GAP_S = 0.02

_TIME = r"(?:\d{1,4}:)?\d{1,3}:\d{1,2}(?:[.,]\d{1,9})?"
_SBV_TIME = r"\d{1,4}:\d{1,2}:\d{1,2}(?:[.,]\d{1,9})?"
_VTT_NON_CUE = re.compile(r"(?:NOTE|STYLE|REGION)(?:\s|$)")
_ASS_EVENTS = re.compile(r"^\[Events\]", re.MULTILINE | re.IGNORECASE)
_LANGUAGE_TAG = re.compile(r"[a-z]{2,3}(?:[-_][a-z0-9]{2,4})*(?:\.(?:sdh|cc|hi|default))?|english")
_TEXT_CODECS = {"subrip", "srt", "webvtt", "text", "mov_text", "ass", "ssa"}


@dataclass(frozen=True)
class _Timing:
    """How a format writes the line with a cue's times."""

    exact: re.Pattern[str]
    meant: re.Pattern[str]
    example: str


_ARROW = _Timing(
    re.compile(rf"({_TIME})\s*-+>\s*({_TIME})(?:\s|$)"),
    re.compile(r"-?\d+:\S*\s*-->"),
    "00:01:02,500 --> 00:01:04,000",
)
_COMMA = _Timing(
    re.compile(rf"({_SBV_TIME})\s*,\s*({_SBV_TIME})$"),
    re.compile(r"-?\d+:\d+:\d+\.\d+\s*,\s*\S*$|\S+\s*,\s*\d+:\d+:\d+(?:[.,]\d+)?$"),
    "0:01:02.500,0:01:04.000",
)


@dataclass(frozen=True)
class Cue:
    start_s: float
    end_s: float
    text: str
    speaker: str | None = None
    track: int | None = field(default=None, compare=False)
    """The sound track on which it was heard."""


@dataclass(frozen=True)
class Subtitles:
    """A text track of a video."""

    cues: Sequence[Cue]
    translated: bool = False  # it and the sound are marked as in different languages


NO_SUBTITLES = Subtitles(())


def parse_subtitles(data: bytes, encoding: str | None = None) -> list[Cue]:
    """The cues of an SRT, WebVTT, ASS or SBV file, in time order, each as one line of plain text.

    `encoding` names a legacy encoding. A file that is marked as Unicode is read as Unicode regardless.
    """
    if len(data) > MAX_SUBTITLE_BYTES:
        raise MediaError(f"The subtitle file is over {MAX_SUBTITLE_BYTES >> 20} MiB; is it the right file?")
    text = _decode(data, encoding)
    cues = _tidy(_ass_cues(text) if _ASS_EVENTS.search(text) else _plain_cues(text))
    if not cues:
        raise MediaError("The subtitle file holds no timed text; give an SRT, WebVTT, ASS or SBV file.")
    return cues


def embedded_subtitles(path: Path, info: MediaInfo) -> Subtitles:
    """The text track most likely to be a full transcript. It has no cues if there is none."""
    with open_media(path) as container:
        packets: dict[Stream, list[tuple[float, float, bytes]]] = {
            track: [] for track in container.streams.subtitles if _is_full_text(track)
        }
        for packet in demux(container, *packets) if packets else ():
            if packet.pts is not None and packet.time_base:
                start_s = float(packet.pts * packet.time_base) - info.origin_s
                end_s = start_s + float((packet.duration or 0) * packet.time_base)
                if end_s >= 0:
                    packets[packet.stream].append((max(start_s, 0), end_s, bytes(packet)))
        tracks = {track: cues for track in packets if (cues := _spoken_cues(track, packets[track]))}
        if not tracks:
            return NO_SUBTITLES
        sound = sound_tracks(container)[:1]
        most = max(map(len, tracks.values()))
        best = max(
            tracks,
            key=lambda track: (
                2 * len(tracks[track]) >= most,
                any(track.language == main.language for main in sound),
                Disposition.default in track.disposition,
                len(tracks[track]),
            ),
        )
        return Subtitles(_tidy(tracks[best]), any(differ_in_language(best, main) for main in sound))


def sidecar(video_path: Path) -> Path | None:
    """The subtitle file beside a video: name.srt if there is one, else name.en.vtt and the like."""
    stems = (video_path.stem.casefold(), video_path.name.casefold())
    found = []
    for path in video_path.parent.iterdir():
        if path.suffix.lower() not in SIDECAR_SUFFIXES:
            continue
        name = path.stem.casefold()
        tag = name.removeprefix(f"{stems[0]}.")
        if (name in stems or (tag != name and _LANGUAGE_TAG.fullmatch(tag))) and path.is_file():
            found.append((name not in stems, not tag.startswith("en"), len(name), path))
    return min(found)[-1] if found else None


def to_srt(cues: Iterable[Cue]) -> str:
    return "".join(
        f"{number}\n{_timing_line(cue, ',')}\n{' '.join(cue.text.split())}\n\n"
        for number, cue in enumerate(cues, 1)
    )


def to_vtt(cues: Sequence[Cue]) -> str:
    """Where several people speak, a cue whose text does not name its speaker gets a voice tag."""
    several = len({cue.speaker for cue in cues} - {None}) > 1
    blocks = []
    for cue in cues:
        text = html.escape(" ".join(cue.text.split()), quote=False)
        if several and cue.speaker and not cue.text.startswith(f"{cue.speaker}: "):
            text = f"<v {html.escape(cue.speaker, quote=False)}>{text}"
        blocks.append(f"{_timing_line(cue, '.')}\n{text}\n\n")
    return "WEBVTT\n\n" + "".join(blocks)


def _timing_line(cue: Cue, decimal_mark: str) -> str:
    return " --> ".join(
        f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}{decimal_mark}{ms % 1000:03}"
        for ms in (round(cue.start_s * 1000), round(cue.end_s * 1000))
    )


def _decode(data: bytes, encoding: str | None = None) -> str:
    unicode_form = json.detect_encoding(data)  # Tells UTF-8, -16 and -32 apart; it never guesses further.
    chosen = encoding if encoding and unicode_form == "utf-8" else unicode_form
    try:
        text = data.decode(chosen)
        if "\x1b$" in text:  # ISO 2022 passes for UTF-8, escapes and all.
            raise UnicodeError
    except UnicodeError as error:
        raise MediaError(
            f"The subtitle file is not valid {chosen.upper()} text. "
            "Save it as UTF-8, or pass its encoding (such as cp1252 or shift_jis)."
        ) from error
    except (LookupError, ValueError) as error:
        raise MediaError(f"{chosen!r} is not a text encoding; use a name such as cp1252.") from error
    lines = re.split(r"\r\r\n|\r\n|\r|\n", text.replace("\ufeff", "").rstrip("\0\x1a"))
    return "\n".join(line.strip() for line in lines)


def _plain_cues(text: str) -> Iterator[Cue]:
    """SRT, WebVTT or SBV. pysubs2 would keep WebVTT's notes and cue names, and lose "{x}" and "a < b > c"."""
    lines = text.strip().split("\n")
    form = next((form for line in lines for form in (_ARROW, _COMMA) if form.exact.match(line)), _ARROW)
    timings = []
    for row, line in enumerate(lines):
        if timing := form.exact.match(line):
            timings.append((row, timing))
        elif form.meant.match(line):
            raise MediaError(
                f"The subtitle file has a time that cannot be read: {line[:60]!r}. "
                f"Write it like {form.example}."
            )
    if not timings:
        return
    is_vtt = lines[0].startswith("WEBVTT")
    numbered = not is_vtt and any(line.isdigit() for line in lines[: timings[0][0]])
    next_rows = [row for row, _ in timings[1:]] + [len(lines)]
    for (row, timing), next_row in zip(timings, next_rows, strict=True):
        body = lines[row + 1 : next_row]
        if next_row < len(lines) and form is _ARROW:
            body = _without_next_label(body, numbered)
        first, *rest = "\n".join(body).split("\n\n")
        kept = [first, *(part for part in rest if not (is_vtt and _VTT_NON_CUE.match(part.lstrip())))]
        yield from (
            Cue(_seconds(timing[1]), _seconds(timing[2]), *part) for part in voiced_parts("\n".join(kept))
        )


def _without_next_label(body: list[str], numbered: bool) -> list[str]:
    """Drop the number or name that stands above the next cue's times."""
    filled = [row for row, line in enumerate(body) if line]
    if numbered and filled and body[filled[-1]].isdigit():
        return body[: filled[-1]]
    return body[:-1] if len(body) > 1 and not body[-2] else body


def _seconds(clock: str) -> float:
    parts = reversed(clock.replace(",", ".").split(":"))
    return sum(float(part) * 60.0**power for power, part in enumerate(parts))


def _ass_cues(text: str) -> Iterator[Cue]:
    try:
        events = pysubs2.SSAFile.from_string(text, format_="ass")
    except (pysubs2.Pysubs2Error, ValueError) as error:
        raise MediaError(f"The ASS subtitle file is malformed ({error}); export it again.") from error
    shown = (event for event in events if not event.is_comment)
    return (Cue(max(e.start, 0) / 1000, e.end / 1000, ass_lines(e.text), name_of(e.name)) for e in shown)


def _is_full_text(track: Stream) -> bool:
    is_text = track.codec_context is not None and track.codec_context.name in _TEXT_CODECS
    title = track.metadata.get("title", "").lower()
    return (
        is_text and Disposition.forced not in track.disposition and not title.startswith(("forced", "signs"))
    )


def _spoken_cues(track: Stream, packets: Iterable[tuple[float, float, bytes]]) -> list[Cue]:
    codec = track.codec_context.name
    try:
        cues = [
            Cue(start_s, end_s, *part)
            for start_s, end_s, data in packets
            for part in _packet_parts(data, codec)
        ]
    except MediaError:
        return []  # Transcribing the sound beats a track in an unknown encoding.
    cues = [cue for cue in cues if cue.text]
    return [] if is_telemetry([cue.text for cue in cues]) else cues


def _packet_parts(payload: bytes, codec: str) -> Iterable[tuple[str, str | None]]:
    if codec in ("ass", "ssa"):
        *fields, text = _decode(payload).split(",", 8)
        return [(ass_lines(text), name_of("".join(fields[3:4])))]
    if codec == "mov_text":  # A length, the text, then styling.
        payload = payload[2 : 2 + int.from_bytes(payload[:2])]
    return voiced_parts(_decode(payload))


def _tidy(cues: Iterable[Cue]) -> list[Cue]:
    """Sort, put each cue on one line, and say only once what rolling captions and layered styles repeat."""
    tidy: list[Cue] = []
    shown: list[str] = []
    for cue in sorted((cue for cue in cues if cue.text), key=lambda cue: cue.start_s):
        start_s, end_s = round(cue.start_s, 3), round(cue.end_s, 3)
        lines = cue.text.split("\n")
        follows_on = tidy and start_s <= tidy[-1].end_s + ROLLING_GAP_S
        is_reply = follows_on and cue.speaker and tidy[-1].speaker not in (None, cue.speaker)
        repeated = _overlap(shown, lines) if follows_on and not is_reply else 0
        if repeated == len(lines):
            tidy[-1] = replace(tidy[-1], end_s=max(tidy[-1].end_s, end_s))
        else:
            end_s = end_s if end_s > start_s else start_s + NOMINAL_CUE_S
            tidy.append(Cue(start_s, end_s, " ".join(lines[repeated:]), cue.speaker))
        shown = lines
    names = written_names([cue.text for cue in tidy])
    return [replace(cue, speaker=cue.speaker or name) for cue, name in zip(tidy, names, strict=True)]


def _overlap(before: list[str], after: list[str]) -> int:
    """How many lines end `before` and begin `after`. Captions roll through four rows at most."""
    return next((n for n in (4, 3, 2, 1) if n <= len(after) and before[-n:] == after[:n]), 0)
