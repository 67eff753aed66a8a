"""One pass over a file's packets, without decoding. Headers are often wrong; packets are not."""

from array import array
from dataclasses import dataclass, field

from av.container import InputContainer
from av.stream import Stream

from motion.decoding.packets import BROADCAST_FORMATS, UNINDEXED_FORMATS, Clock, demux

_SEEK_POINT_EVERY_S = 20.0
_SHORTEST_GAP_S = 0.5
_CONTAINER_OVERHEAD_BYTES = 1024


@dataclass
class Scan:
    """What the packets say about one stream, on the container's clock."""

    times_s: "array[float]" = field(default_factory=lambda: array("d"))  # shown frames, in decoding order
    keys_s: "array[float]" = field(default_factory=lambda: array("d"))
    end_s: float = float("-inf")  # of this stream and the sound
    ends_s: dict[int, float] = field(default_factory=dict)  # of every stream, by its index
    gaps_s: list[tuple[float, float]] = field(default_factory=list)
    seek_points: list[tuple[float, int, float]] = field(default_factory=list)


def scan_packets(container: InputContainer, main: Stream) -> Scan:
    scan = Scan()
    name, main_index = container.format.name, main.index
    clocks = {stream.index: Clock(stream) for stream in container.streams}
    played = {main_index, *(stream.index for stream in container.streams.audio)}
    shown_until_s, read_until = float("-inf"), 0
    for packet in demux(container):
        index = packet.stream_index
        clock = clocks[index]
        time_s = clock.time_s(packet)
        end_s = time_s + clock.duration_s(packet)
        if index == main_index:
            position = packet.pos
            if packet.is_keyframe:
                scan.keys_s.append(time_s)
                due = not scan.seek_points or time_s - scan.seek_points[-1][0] >= _SEEK_POINT_EVERY_S
                if due and name in UNINDEXED_FORMATS and position is not None:
                    scan.seek_points.append((time_s, position, clock.shift_s))
            # A pause in the frames is a still picture, unless the demuxer had to skip bytes to get past it.
            if scan.times_s and time_s - shown_until_s > _SHORTEST_GAP_S:
                skipped = (position or 0) - read_until > _CONTAINER_OVERHEAD_BYTES and "mov" not in name

                if (skipped or name in BROADCAST_FORMATS) and _is_steady(scan.times_s):
                    scan.gaps_s.append((shown_until_s, time_s))
            read_until = (position or read_until) + packet.size
            shown_until_s = max(shown_until_s, end_s)
        else:
            read_until += packet.size + 16
        if packet.is_discard:  # outside the edit list
            continue
        scan.ends_s[index] = max(scan.ends_s.get(index, end_s), end_s)
        if index in played:
            scan.end_s = max(scan.end_s, end_s)
        if index == main_index:
            scan.times_s.append(time_s)
    return scan


def _is_steady(times_s: "array[float]", frames: int = 8) -> bool:
    """Whether the latest frames came too quickly for a pause to be this stream's habit."""
    recent = times_s[-frames:]
    return len(recent) == frames and max(recent) - min(recent) < frames * _SHORTEST_GAP_S / 2
