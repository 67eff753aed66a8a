"""Streams a multipart upload to the data folder, hashing it on the way, in flat memory."""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

from fastapi import HTTPException, Request
from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

FIELDS_BYTES = 20_000_000
BATCH_BYTES = 1 << 20
SILENCE_S = 600.0
HOW = "Send multipart/form-data with the video in a part named `file`, as in `curl -F file=@video.mp4`."


@dataclass
class Upload:
    name: str = ""
    sha256: str = ""
    fields: list[tuple[str, bytearray]] = field(default_factory=list)
    """The other parts with their names, subtitles among them."""


async def receive_upload(request: Request, target: Path, check_size: Callable[[int, int], None]) -> Upload:
    """`check_size` is given the bytes in all and the bytes still to come, and raises to refuse them."""
    kind, options = parse_options_header(request.headers.get("content-type"))
    if kind.lower() != b"multipart/form-data" or not options.get(b"boundary"):
        raise HTTPException(422, HOW)
    stated = int(request.headers.get("content-length", 0))
    check_size(stated, stated)
    with target.open("wb") as file:
        reader, batch, received = _Reader(file), bytearray(), 0
        try:
            parser = reader.parser(options[b"boundary"])
            async for piece in _pieces(request):
                batch += piece
                if len(batch) >= BATCH_BYTES or not piece:
                    check_size(received := received + len(batch), len(batch))
                    await asyncio.to_thread(parser.write, bytes(batch))
                    batch.clear()
        except FormParserError as error:
            raise HTTPException(422, f"The upload is not valid multipart data. {HOW}") from error
    return reader.finish()


async def _pieces(request: Request) -> AsyncIterator[bytes]:
    """The body. A sender that falls silent would otherwise hold its disk space for ever."""
    stream = request.stream()
    try:
        while (piece := await asyncio.wait_for(anext(stream, None), SILENCE_S)) is not None:
            yield piece
    except TimeoutError:
        raise HTTPException(408, f"The upload sent nothing for {SILENCE_S:g} s. Send it again.") from None


class _Reader:
    def __init__(self, file: BinaryIO) -> None:
        self._file, self._hash, self._upload = file, hashlib.sha256(), Upload()
        self._headers, self._part, self._field_bytes, self._ended = bytearray(), "", 0, False

    def parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_part_begin": self._headers.clear,
                "on_header_field": lambda data, start, end: self._headers.extend(data[start:end].lower()),
                "on_header_value": lambda data, start, end: self._headers.extend(data[start:end]),
                "on_header_end": lambda: self._headers.extend(b"\n"),
                "on_headers_finished": self._begin_part,
                "on_part_data": lambda data, start, end: self._take(data[start:end]),
                "on_end": self._end,
            },
        )

    def finish(self) -> Upload:
        if not self._ended or not self._upload.name:
            raise HTTPException(422, f"The upload is cut short or holds no file. {HOW}")
        self._upload.sha256 = self._hash.hexdigest()
        return self._upload

    def _begin_part(self) -> None:
        disposition = bytes(self._headers).partition(b"content-disposition")[2].partition(b"\n")[0]
        options = parse_options_header(disposition)[1]
        self._part = options.get(b"name", b"").decode(errors="replace")
        self._count(len(self._headers))
        if self._part != "file":
            self._upload.fields.append((self._part, bytearray()))
        elif self._upload.name or b"filename" not in options:
            raise HTTPException(422, f"Upload the bytes of one file at a time. {HOW}")
        else:
            name = PureWindowsPath(options[b"filename"].decode(errors="replace")).name
            self._upload.name = "".join(c for c in name if c >= " " and c != "\x7f")[-255:] or "video"

    def _take(self, data: bytes) -> None:
        if self._part == "file":
            self._file.write(data)
            self._hash.update(data)
        else:
            self._count(len(data))
            self._upload.fields[-1][1].extend(data)

    def _count(self, size: int) -> None:
        self._field_bytes += size
        if self._field_bytes > FIELDS_BYTES:
            raise HTTPException(413, f"The parts other than `file` pass {FIELDS_BYTES // 10**6} MB. {HOW}")

    def _end(self) -> None:
        self._ended = True
