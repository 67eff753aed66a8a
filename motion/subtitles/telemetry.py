"""Recognises the readings that drones, dash-cams and camcorders store as subtitles."""

import re
from collections.abc import Sequence

_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
_WORD = re.compile(r"[^\W\d]+")
_READINGS_SHARE = 0.8
_FEWEST_READINGS = 3
_WORDS_A_NUMBER = 3


def is_telemetry(texts: Sequence[str]) -> bool:
    """Whether nearly every cue is a few labels with their numbers, and repeats the labels of the one before.

    Talk about figures is not: its words change.
    """
    labels = [_WORD.findall(text.casefold()) for text in texts]
    readings = 0
    for index, (text, words) in enumerate(zip(texts, labels, strict=True)):
        numbers = len(_NUMBER.findall(text))
        before = set(labels[index - 1])
        is_form = 2 * sum(word in before for word in words) >= len(words)
        readings += is_form and numbers >= 2 and len(words) <= _WORDS_A_NUMBER * numbers
    return readings >= max(_FEWEST_READINGS, _READINGS_SHARE * len(texts))
