"""Keeps names, and words from a video, from meaning anything to the program that opens an export."""

import re

_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
# CommonMark's marks; those of common extensions; a list's first mark; and what makes an address a link.
_MARKDOWN = re.compile(r"[\\`*_\[\]<>&#|~$^{}=%@]|^[-+:]|:(?=//)|(?<=www)\.", re.IGNORECASE)
_NUMBERED = re.compile(r"^(\d+)([.)])(?= |$)")
# Where the list separator is a semicolon, a spreadsheet starts a cell after each.
_FORMULA = re.compile(r'(^|;)(?=[ "]*[-+=@\uff0d\uff0b\uff1d\uff20])')
LONGEST_STEM_BYTES = 200


def printable(text: str) -> str:
    """With no control characters but tabs and line feeds."""
    return _UNWRITABLE.sub(" ", "\n".join(text.splitlines()))


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def inline(text: str) -> str:
    """Markdown that shows as this text, on one line."""
    return _NUMBERED.sub(r"\1\\\2", _MARKDOWN.sub(r"\\\g<0>", one_line(text)))


def fenced(text: str) -> str:
    """Markdown that shows as this text, with its lines and indents."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{printable(text)}\n{fence}"


def cell(text: str) -> str:
    """What a spreadsheet will not run as a formula."""
    return _FORMULA.sub(r"\1'", one_line(text))


def stem(title: str) -> str:
    """A name for a download that every file system takes."""
    allowed = re.sub(r'[<>:"/\\|?*]', "_", one_line(title))
    return allowed.encode()[:LONGEST_STEM_BYTES].decode(errors="ignore").strip(". ") or "export"
