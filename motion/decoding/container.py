"""Opens untrusted media files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import InputContainer

from motion.errors import MediaError, MissingMediaError

# Self-contained formats only: playlists and scripts (HLS, DASH, concat) would open other files or addresses.
FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,mxf,dv,rm,nut,ivf,wtv,dhav,gif,apng,yuv4mpegpipe,"
    "h264,hevc,obu,m4v,mpegvideo,mp3,wav,w64,flac,aac,ac3,eac3,aiff,caf,amr,au,wv,ape"
)
# Read AVI through its index. Otherwise frames are counted, and all times after a damaged part are early.
_BY_INDEX = {"fflags": "+sortdts"}


@contextmanager
def open_media(path: str | Path) -> Iterator[InputContainer]:
    """Open a video or audio file, recognised by its content, and close it afterwards."""
    file = Path(path).absolute()
    if not file.is_file():
        raise MissingMediaError("The media file does not exist. Check its name, or upload it again.")
    if file.stat().st_size == 0:
        raise MediaError("The file is empty. Copy or upload it again.")
    try:
        container = av.open(
            f"file:{file}",
            container_options={"protocol_whitelist": "file", "format_whitelist": FORMATS, **_BY_INDEX},
            metadata_errors="replace",
        )
    except PermissionError:
        raise MediaError("The file may not be read. Give this user permission to read it.") from None
    except av.FFmpegError:
        raise MediaError(_why_unreadable(file)) from None
    with container:
        yield container


def _why_unreadable(file: Path) -> str:
    with file.open("rb") as stream:
        is_mp4 = stream.read(8)[4:] == b"ftyp"
    if is_mp4:
        return (
            "This MP4 or MOV file has no readable index: the recording or the copy was probably cut short. "
            "Copy it again, or repair it with a tool such as untrunc."
        )
    return (
        "The file is not video or audio in a supported format, or its header is damaged. "
        "Use a file such as MP4, MOV, MKV, WebM, AVI or MPEG-TS; playlists and still images are not accepted."
    )
