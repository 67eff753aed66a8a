"""Takes a video out of the catalog and the data folder, even where the disk has no room to record that."""

from functools import partial

import sqlalchemy as sa

from memory.catalog.database import lacks_space
from memory.catalog.videos import Catalog
from memory.files.folder import DataFolder


def remove_video(folder: DataFolder, catalog: Catalog, video_id: str) -> None:
    """The rows go before the files, so that no listed video lacks its files, unless only those make room."""
    for make_room in (folder.free_all_that_can_go, partial(folder.remove, video_id), None):
        try:
            catalog.remove(video_id)
            break
        except sa.exc.OperationalError as error:
            if not (make_room and lacks_space(error)):
                raise
            make_room()
            catalog.scrub()
    folder.remove(video_id)
    catalog.scrub()
