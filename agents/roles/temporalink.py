"""The text in which a tuned model writes ZoomV's time windows.

Times count from the start of the stretch that is searched. A window is the stamps of its first and last
frames, so the model only ever copies a time that it was shown.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from agents.llm.prompt import Prompt, stamp
from memory.files.frames import Frame
from memory.records import Span


def stamp_digits(end_s: float) -> int:
    return max(2, len(str(round(end_s))))


def grounding_prompt(question: str, frames: Sequence[Frame], within: Span) -> Prompt:
    shifted = [replace(frame, time_s=frame.time_s - within.start_s) for frame in frames]
    digits = stamp_digits(within.length_s)
    return Prompt("global/link", {"question": question}, shifted, stamp_digits=digits, tuned=True)


def reflection_prompt(question: str, windows: Sequence[Span], frames: Sequence[Frame], digits: int) -> Prompt:
    values = {"question": question, "windows": [[round(w.start_s), round(w.end_s)] for w in windows]}
    return Prompt("global/windows", values, frames, stamp_digits=digits, tuned=True)


def write_windows(windows: Sequence[Span], frames: Sequence[Frame], within: Span) -> str:
    """Each window, snapped to the frames inside it, or else to the frame nearest to it."""
    times_s, digits, snapped = [frame.time_s for frame in frames], stamp_digits(within.length_s), []
    for window in windows:
        nearest_s = min(times_s, key=lambda time_s: abs(time_s - window.middle_s))
        inside_s = [time_s for time_s in times_s if window.holds(time_s)] or [nearest_s]
        snapped.append("-".join(stamp(inside_s[end] - within.start_s, digits) for end in (0, -1)))
    return ", ".join(dict.fromkeys(snapped))


def read_windows(text: str, frames: Sequence[Frame], within: Span) -> list[Span]:
    """A frame stands for half the way to each neighbour. What is no window inside `within` is left out."""
    pairs = dict.fromkeys(re.findall(r"\b(\d{1,6}) ?- ?(\d{1,6})\b", text))
    stamps = [Span(within.start_s + int(first), within.start_s + int(last)) for first, last in pairs]
    sound = [span for span in stamps if span.length_s >= 0 and span.end_s <= within.end_s + 0.5]
    windows = (span.widened(within.length_s / len(frames) / 2).within(within) for span in sound)
    return [window for window in windows if window.length_s > 0]
