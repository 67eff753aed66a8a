"""Files with several streams."""

from contextlib import ExitStack

import av
from av.stream import Disposition


def join(path, *parts):
    """Copy the first stream of each (file, marks), where marks may hold a `language` and a `disposition`."""
    with ExitStack() as files, av.open(str(path), "w") as output:
        packets = []
        for file, marks in parts:
            source = files.enter_context(av.open(str(file)))
            stream = output.add_stream_from_template(source.streams[0])
            stream.metadata["language"] = marks.get("language", "und")
            stream.disposition = marks.get("disposition", Disposition(0)).value
            packets += [(packet, stream) for packet in source.demux(source.streams[0]) if packet.size]
        for packet, stream in sorted(packets, key=lambda pair: (pair[0].dts or 0) * pair[0].time_base):
            packet.stream = stream
            output.mux(packet)
    return path
