"""The one error that reading a media file raises."""


class MediaError(ValueError):
    """A file cannot be read. The message gives the cause and the remedy, and never a path."""


class MissingMediaError(MediaError):
    """There is no file at the path, as when its video was deleted meanwhile."""
