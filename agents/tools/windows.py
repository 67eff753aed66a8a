"""Grows a matching still into the window for which the match lasts."""

import numpy as np

from agents.footage import IndexScores
from memory.records import Span, Still
from motion.events import Track, tracks
from motion.records import Box

# A neighbour belongs if its match keeps this share of the peak's height above the background.
KEEPS = 0.65
BRIDGED_STILLS = 1
SHORTEST_S = 0.5
TRACK_SLACK_S = 8.0


def window_around(index_scores: IndexScores, still: Still, background: float) -> Span:
    """Within one shot. A crop's window is then trimmed to the time for which its subject moves."""
    footage, timeline = index_scores.footage, index_scores.footage.timeline
    rows = footage.rows(timeline.shot_at(still.time_s), crops=bool(still.box))
    stills, matches = [timeline.stills[row] for row in rows], index_scores.cosines[rows]
    peak = stills.index(still)
    keeps = matches >= background + KEEPS * (matches[peak] - background)
    window = Span(
        stills[_reach(stills, keeps, peak, -1)].start_s, stills[_reach(stills, keeps, peak, 1)].end_s
    )
    if still.box and (track := track_at(index_scores, still)):
        moving = Span(track.start_s, track.end_s).within(window.widened(still.length_s))
        window = moving if moving.length_s >= SHORTEST_S else window
    return (window if window.length_s >= SHORTEST_S else still.widened(SHORTEST_S / 2)).within(footage.span)


def track_at(index_scores: IndexScores, crop: Still) -> Track | None:
    """The moving thing that a crop shows."""
    found = tracks(index_scores.footage.timeline.blocks_in(crop.widened(TRACK_SLACK_S)))

    def overlap(track: Track) -> float:
        if not (crop.box and track.start_s - 0.5 <= crop.time_s < track.end_s + 0.5):
            return 0.0
        return _iou(crop.box, track.boxes[int(np.abs(np.array(track.times_s) - crop.time_s).argmin())])

    best = max(found, key=overlap, default=None)
    return best if best and overlap(best) > 0 else None


def _reach(stills: list[Still], keeps: np.ndarray, peak: int, step: int) -> int:
    last = peak
    for index in range(peak + step, len(stills) if step > 0 else -1, step):
        apart = abs(stills[index].middle_s - stills[last].middle_s) > 10  # crops exist only while things move
        if abs(index - last) > BRIDGED_STILLS + 1 or apart:
            break
        last = index if keeps[index] else last
    return last


def _iou(a: Box, b: Box) -> float:
    shared = max(0.0, min(a[2], b[2]) - max(a[0], b[0])) * max(0.0, min(a[3], b[3]) - max(a[1], b[1]))
    return shared / max(1e-9, (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared)
