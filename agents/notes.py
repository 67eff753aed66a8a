"""Words in which stored memory is given to a model or quoted in a citation."""

from collections.abc import Sequence
from itertools import groupby

from memory.catalog.contents import Contents
from memory.records import Page, Passage, Span, Summary, TextKind, Video
from motion import times

INTRODUCTIONS: dict[TextKind, str] = {"speech": "Said", "screen": "On screen"}


def when(span: Span) -> str:
    return times.span(span.start_s, span.end_s)


def time_of_day(video: Video, span: Span) -> str:
    """To follow `when`. Empty if the time of recording is not known."""
    start, end = video.clock_time(span.start_s), video.clock_time(span.end_s)
    return f" (time of day {start:%H:%M:%S} to {end:%H:%M:%S})" if start and end else ""


def dialogue(cues: Sequence[Passage]) -> str:
    """Where several people speak, each turn begins with its speaker's name."""
    if len({cue.speaker for cue in cues} - {None}) < 2:
        return " ".join(cue.text for cue in cues)
    turns = groupby(cues, key=lambda cue: cue.speaker or "Someone")
    return " ".join(f"{speaker}: {' '.join(cue.words for cue in turn)}" for speaker, turn in turns)


def quotes(
    contents: Contents, video_id: str, span: Span, kinds: Sequence[TextKind] = ("speech", "screen")
) -> list[str]:
    """What was said, as one note, and each screen of text."""
    notes = []
    for kind in kinds:
        once = list({(one.speaker, one.text): one for one in contents.texts(video_id, kind, span)}.values())
        texts = [dialogue(once)] if once and kind == "speech" else [one.text for one in once]
        notes += [f'{INTRODUCTIONS[kind]}: "{text}"' for text in texts]
    return notes


def page_note(contents: Contents, video_id: str, page: Page) -> str:
    """Speech and screen text are joined in here, so that new subtitles make no page stale."""
    return " ".join([page.caption, page.motion, *quotes(contents, video_id, page)])


def summary_note(summary: Summary) -> str:
    return f"{when(summary).capitalize()}: {summary.text}"
