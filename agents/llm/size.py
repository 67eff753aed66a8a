"""All that depends on whether a model is small or large."""

import re
from dataclasses import dataclass
from typing import Literal

SizeName = Literal["small", "large"]
SMALL_PARAMETERS = 3e9


@dataclass(frozen=True)
class Size:
    name: SizeName
    plans: bool
    """It picks segments and writes time windows. Otherwise candidates are scored by their logprobs."""
    judges_alone: bool
    """Its Yes or No needs no second opinion from the index, and it may decline to answer."""
    picks_letters: bool
    """It can choose a lettered option from text alone."""
    compares_frames: bool
    """Given several frames to describe, it keeps them apart."""
    alike: float
    """It checks the moments that keep this share of the best one's lead in the index."""
    frame_px: int
    length_factor: int
    """Multiplies the tokens that it may write."""
    prose_form: str
    """Tells it the length and form of a caption. A small model heeds neither."""
    chapter_frames: int
    chapter_quotes: int
    """These two are for a model that writes summaries. A small one's are quoted."""
    segment_frames: int
    """For a page, and for GOPAgen's visual analysis."""
    segments_shown: int
    top_k: int
    """GOPAgen keeps this many of the segments that it shows in a round."""
    grounding_frames: int
    reflection_frames: int
    """These two are for each of ZoomV's sub-events."""


SMALL = Size(
    "small",
    plans=False,
    judges_alone=False,
    picks_letters=False,
    compares_frames=False,
    alike=0.7,
    frame_px=512,
    length_factor=1,
    prose_form="",
    chapter_frames=2,
    chapter_quotes=4,
    segment_frames=1,
    segments_shown=3,
    top_k=2,
    grounding_frames=8,
    reflection_frames=2,
)
LARGE = Size(
    "large",
    plans=True,
    judges_alone=True,
    picks_letters=True,
    compares_frames=True,
    alike=0.4,
    frame_px=768,
    length_factor=4,
    prose_form=" Write one plain paragraph of at most 100 words, with no heading, list or Markdown.",
    chapter_frames=8,
    chapter_quotes=100,
    segment_frames=4,
    segments_shown=24,
    top_k=4,
    grounding_frames=32,
    reflection_frames=8,
)
SIZES = {size.name: size for size in (SMALL, LARGE)}


def size_of(model: str, parameters: float | None = None) -> Size:
    """Unless given, the count is read in the name, as in `SmolLM2-1.7B`. A final `1M` is a context."""
    count = re.search(r"(?<![a-z\d.])(\d+(?:\.\d+)?(?=b)|\d\d+)([mb])(?![a-z])", model.lower())
    if count and not parameters:
        parameters = float(count[1]) * (1e6 if count[2] == "m" else 1e9)
    return SMALL if parameters and parameters < SMALL_PARAMETERS else LARGE
