"""Opens the library that the settings name, with none of the rest of a gateway."""

from memory.embedding.embedders import PictureEmbedder, TextEmbedder
from memory.files.folder import DataFolder
from memory.library import Library
from services.settings import Settings


def open_library(settings: Settings, pictures: PictureEmbedder, words: TextEmbedder) -> Library:
    folder = DataFolder(settings.data_dir)
    return Library(folder, pictures, words, database_url=settings.catalog_url, chroma_url=settings.chroma_url)
