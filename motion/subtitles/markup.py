"""Strip the styling from a cue, and keep what only looks like styling, such as "a < b" or "{x}"."""

import html
import re

_TAG = re.compile(
    r"</?(?:[ibusc]|em|strong|ruby|v|lang)(?:\.[\w.-]+)?>"
    r"|</?(?:font|span|lang)\b[^<>]*>"
    r"|<[\d:.]+\.\d{3}>"  # WebVTT's time of each word
    r"|<rt>[^<]*(?:</rt>)?"  # A pronunciation aid
    r"|\{\\[^{}]*\}",  # An ASS override, which SRT players honour too
    re.IGNORECASE,
)
VOICE = re.compile(r"<v(?:\.[\w.-]+)?\s([^<>]+)>")
_BREAK = re.compile(r"<br ?/?>|\[br\]", re.IGNORECASE)
_ENTITY = re.compile(r"&#?\w{1,32};")
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f\u200b\u200e\u200f\u202a-\u202e]")
_ASS_OVERRIDE = re.compile(r"(\{[^{}]*\})")
_ASS_DRAWING = re.compile(r"\\p(\d)")


def tagged_lines(text: str) -> str:
    """Plain lines from an SRT or WebVTT cue."""
    text = _TAG.sub("", _BREAK.sub("\n", text))
    return _plain_lines(_ENTITY.sub(lambda entity: html.unescape(entity[0]), text))


def ass_lines(text: str) -> str:
    """Plain lines from an ASS event, without its overrides and vector drawings."""
    words, drawing = [], False
    for index, part in enumerate(_ASS_OVERRIDE.split(text)):
        if index % 2:
            scales = _ASS_DRAWING.findall(part)
            drawing = scales[-1] != "0" if scales else drawing
        elif not drawing:
            words.append(part)
    return _plain_lines(re.sub(r"\\[Nn]", "\n", "".join(words).replace(r"\h", " ")))


def _plain_lines(text: str) -> str:
    lines = (" ".join(line.split()) for line in _INVISIBLE.sub("", text).split("\n"))
    return "\n".join(filter(None, lines))
