"""A library with fake embedders, and no gateway."""

from contextlib import closing

from memory.catalog.videos import new_id
from memory.files.folder import DataFolder
from memory.library import Library
from motion.records import MediaInfo
from tests.fakes import ColourEmbedder, WordEmbedder


def opened(root, words=None):
    url = f"sqlite:///{root}/catalog.db"
    library = Library(DataFolder(root), ColourEmbedder(), words or WordEmbedder(), database_url=url)
    library.restore_index()
    return closing(library)


def add(library, collection=None):
    info = MediaInfo(600.0, 160, 96, True, True, "h264", 0.0, None, [])
    library.catalog.add(video_id := new_id(), video_id, "a.mp4", [info], library.embedders)
    library.catalog.join(video_id, [collection] if collection else [])
    return video_id
