"""How media files' names end. Folders are searched by these; a named file is judged by its contents."""

SOUND_SUFFIXES = {f".{end}" for end in "aac aif aiff flac m4a mka mp3 oga ogg opus wav wma".split()}  # noqa: SIM905
_VIDEO = (
    "264 265 3gp asf avi flv gif h264 h265 hevc m2ts m4v mkv mov mp4 mpeg mpg mts mxf ogv ts vob webm wmv"
)
MEDIA_SUFFIXES = SOUND_SUFFIXES | {f".{end}" for end in _VIDEO.split()}
