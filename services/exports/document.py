"""A Markdown document that carries its pictures: inside itself, or beside itself in a zip file."""

import base64
import io
from zipfile import ZIP_DEFLATED, ZipFile

from memory.library import Library
from memory.records import Span, Still, Video
from motion.times import clock
from services.exports.moments import Places


class Document:
    def __init__(self, library: Library, places: Places) -> None:
        self._library, self._places = library, places
        self._blocks: list[str] = []
        self._jpegs: dict[str, bytes] = {}

    def add(self, *blocks: str) -> None:
        """Each is Markdown already. Empty ones are left out."""
        self._blocks += filter(None, blocks)

    def time(self, video: Video, time_s: float) -> str:
        return f"[{clock(time_s)}]({self._places.link(video, time_s)})"

    def span(self, video: Video, span: Span) -> str:
        return f"{self.time(video, span.start_s)} to {clock(span.end_s)}"

    def picture(self, video: Video, still: Still) -> str:
        """It links to its time."""
        label = f"{video.id}-{round(still.time_s * 1000)}"
        self._jpegs[label] = self._library.still_jpeg(video.id, still)
        return f"[![The frame at {clock(still.time_s)}][{label}]]({self._places.link(video, still.time_s)})"

    def markdown(self) -> str:
        """The pictures' data comes last, so that the text can be read and edited as it is."""
        encoded = {label: base64.b64encode(jpeg).decode() for label, jpeg in self._jpegs.items()}
        return self._text({label: f"data:image/jpeg;base64,{data}" for label, data in encoded.items()})

    def zipped(self, stem: str) -> bytes:
        paths, file = {label: f"frames/{label}.jpg" for label in self._jpegs}, io.BytesIO()
        with ZipFile(file, "w", ZIP_DEFLATED) as archive:
            archive.writestr(f"{stem}.md", self._text(paths))
            for label, path in paths.items():
                archive.writestr(path, self._jpegs[label])
        return file.getvalue()

    def _text(self, addresses: dict[str, str]) -> str:
        definitions = [f"[{label}]: {address}" for label, address in addresses.items()]
        return "\n\n".join([*self._blocks, *definitions]) + "\n"
