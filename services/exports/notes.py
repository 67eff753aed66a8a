"""What the Markdown says: a video's notes, or a list of moments."""

import math
from collections.abc import Iterator, Sequence

from memory.library import Library
from memory.records import Passage, Span, Video
from motion.times import length
from services.exports.document import Document
from services.exports.moments import Moment, Places
from services.exports.text import fenced, inline

FRAME_EVERY_S, MOST_FRAMES = 60, 6  # in a chapter
ROUNDING_S = 0.001  # a citation's rounded times may reach into the shots beside it
PARAGRAPH_S, PAUSE_S = 30, 3
SENTENCE_ENDS = tuple(".?!\u3002\uff1f\uff01")


def notes(library: Library, video: Video, places: Places) -> Document:
    """The summary, then each chapter with its key frames and what is said, in order of time."""
    document, summaries = Document(library, places), library.contents.summaries(video.id)
    whole = next((summary for summary in summaries if summary.level == "video"), None)
    chapters = [summary for summary in summaries if summary.level == "chapter"]
    recorded = f", recorded {video.recorded_at:%Y-%m-%d %H:%M %Z}".rstrip() if video.recorded_at else ""
    document.add(
        f"# {inline(whole.title if whole and whole.title else video.name)}",
        f"{inline(video.name)}, {length(video.info.duration_s)}{recorded}",
        "" if video.status == "ready" else "> Ingest has not finished, so parts of these notes are missing.",
        *(f"> {inline(warning)}" for warning in video.warnings),
        inline(whole.text) if whole else "",
    )
    headings = [f"{document.time(video, c.start_s)} {inline(c.title)}" for c in chapters]
    if len(chapters) > 1:
        document.add("\n".join(f"- {heading}" for heading in headings))
    # Each section lasts until the next, so that words outside every chapter are kept.
    starts_s = [0.0, *(chapter.start_s for chapter in chapters[1:])]
    for index, section in enumerate(map(Span, starts_s, [*starts_s[1:], math.inf])):
        if chapters and not (whole and len(chapters) == 1 and chapters[0].text == whole.text):
            document.add(f"## {headings[index]}", inline(chapters[index].text))
        entries = [*_frames(document, library, video, section), *_speech(document, library, video, section)]
        document.add(*(block for _, block in sorted(entries, key=lambda entry: entry[0])))
    return document


def listing(library: Library, title: str, answer: str, moments: Sequence[Moment], places: Places) -> Document:
    document = Document(library, places)
    document.add(f"# {inline(title)}", *map(inline, answer.splitlines()))
    for number, moment in enumerate(moments, 1):
        video = moment.video
        document.add(f"## {number}. {inline(video.name)}, {document.span(video, moment)}")
        stills = library.timeline(video).key_stills(moment.widened(-ROUNDING_S), 1)
        document.add(*(document.picture(video, still) for still in stills))
        details = {name: str(value) for name, value in moment.details.items() if value not in (None, "")}
        document.add(
            inline(moment.text),
            "\n".join(f"- {name.capitalize()}: {inline(value)}" for name, value in details.items()),
        )
    return document


def _frames(document: Document, library: Library, video: Video, section: Span) -> Iterator[tuple[float, str]]:
    """Key frames, each with the text that is on screen unless the frame before had the same."""
    timeline, span, before = library.timeline(video), section.within(video.span), ""
    shots = sum(shot.overlaps(span) for shot in timeline.shots)
    for still in timeline.key_stills(span, min(MOST_FRAMES, max(shots, int(span.length_s / FRAME_EVERY_S)))):
        yield still.start_s, document.picture(video, still)
        screens = library.contents.texts(video.id, "screen", Span(still.time_s, still.time_s + 1e-6))
        if (screen := "\n".join(passage.text for passage in screens)) and screen != before:
            yield still.start_s, fenced(screen)
        before = screen


def _speech(document: Document, library: Library, video: Video, section: Span) -> Iterator[tuple[float, str]]:
    paragraphs: list[list[Passage]] = []
    for passage in library.contents.texts(video.upload_id, "speech", section.within(video.span)):
        if section.holds(passage.start_s):
            if not paragraphs or _ends_before(paragraphs[-1], passage):
                paragraphs.append([])
            paragraphs[-1].append(passage)
    for paragraph in paragraphs:
        start_s, text = paragraph[0].start_s, " ".join(passage.text for passage in paragraph)
        speaker = paragraph[0].speaker
        named = f"{speaker}: {text}" if speaker and not text.startswith(f"{speaker}:") else text
        yield start_s, f"{document.time(video, start_s)} {inline(named)}"


def _ends_before(paragraph: Sequence[Passage], following: Passage) -> bool:
    """At a pause or a new speaker, or once it is long. A sentence is given time to end."""
    enough_s = PARAGRAPH_S if paragraph[-1].text.endswith(SENTENCE_ENDS) else 2 * PARAGRAPH_S
    is_long = following.start_s - paragraph[0].start_s >= enough_s
    return (
        is_long
        or following.speaker != paragraph[-1].speaker
        or following.start_s - paragraph[-1].end_s >= PAUSE_S
    )
