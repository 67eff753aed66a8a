"""Chooses the streams of a file that are worth reading."""

from av.container import InputContainer
from av.stream import Disposition, Stream

MAX_SOUND_TRACKS = 32
_NO_LANGUAGE = {None, "", "und", "unk", "mis", "mul", "zxx"}


def sound_tracks(container: InputContainer) -> list[Stream]:
    """The main track, then every other that is not marked as a dub of it."""
    readable: list[Stream] = [track for track in container.streams.audio if track.codec_context]
    best = container.streams.best("audio")
    readable.sort(key=lambda track: best is None or track.index != best.index)
    return readable[:1] + [track for track in readable[1:] if not _is_dub(track, readable[0])]


def differ_in_language(one: Stream, other: Stream) -> bool:
    """Whether both state a language, and not the same."""
    return one.language != other.language and not {one.language, other.language} & _NO_LANGUAGE


def _is_dub(track: Stream, main: Stream) -> bool:
    is_marked = differ_in_language(track, main) or Disposition.dub in track.disposition
    return is_marked and Disposition.comment not in track.disposition
