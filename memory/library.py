"""The library: keeps the catalog, the data folder and the vector index in step."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from memory.catalog.contents import ALWAYS, Contents
from memory.catalog.database import open_database
from memory.catalog.videos import Catalog, new_id
from memory.embedding.embedders import PictureEmbedder, TextEmbedder
from memory.errors import ConflictError, IndexUnavailableError, UnknownVideoError
from memory.files.folder import DataFolder
from memory.motion_database import MotionDatabase
from memory.records import Filter, Page, Passage, Span, Still, TextKind, Vectors, Video, upload_id_of
from memory.removal import remove_video
from memory.search.passages import split_for_retrieval, under_title
from memory.search.scan import Scanner, Sketched
from memory.timeline import Timeline
from motion.records import MediaInfo

if TYPE_CHECKING:  # it loads the decoder, which `gopzoom remove` can do without
    from motion.analysis import ChunkAnalysis

EMBED_BATCH = 128
CACHED_TIMELINES = 8
HALF_EMBEDDED = "a reindex that did not finish"


class Library:
    def __init__(
        self,
        folder: DataFolder,
        pictures: PictureEmbedder,
        words: TextEmbedder,
        *,
        database_url: str,
        chroma_url: str | None = None,
    ) -> None:
        self.folder, self.pictures, self.words = folder, pictures, words
        self.embedders = f"{pictures.name} + {words.name}"
        self._engine = open_database(database_url)
        self.catalog, self.contents = Catalog(self._engine), Contents(self._engine)
        self.motion_database = MotionDatabase(chroma_url or folder.index)
        self._scanner = Scanner(self.contents)
        self._timelines = lru_cache(CACHED_TIMELINES)(self._load_timeline)
        self._deleted_before = set(self.catalog.pending_deletions())
        self._reindexing = threading.Lock()
        self._forgetters: list[Callable[[str], None]] = [self._scanner.forget]

    def add(self, upload: Path, sha256: str, name: str, cameras: Sequence[MediaInfo]) -> Video:
        """Take over an uploaded file. The same bytes again give the same video."""
        while not (video := self.catalog.with_hash(sha256)):
            video_id = new_id()
            with self.folder.arriving(video_id):
                self.folder.keep_source(video_id, upload)
                if not self.catalog.add(video_id, sha256, name, cameras, self.embedders):
                    self.folder.source(video_id).replace(upload)  # another upload of these bytes won
                    self.folder.remove(video_id)
        return video

    def store_chunk(self, video_id: str, span: Span, analysis: "ChunkAnalysis") -> None:
        ends = {block.start_s: block.end_s for block in analysis.blocks}
        pictures = sorted(analysis.pictures, key=lambda picture: (picture.start_s, picture.box is not None))
        fresh = [picture.jpeg for picture in pictures if picture.changed]
        vectors = iter(self.pictures.embed_pictures(fresh) if fresh else ())
        stills = []
        for picture in pictures:
            still = Still(picture.start_s, ends[picture.start_s], picture.time_s, picture.box)
            self.folder.write(self._still_path(video_id, still), picture.jpeg)
            stills.append((still, next(vectors) if picture.changed else None))
        self.contents.put_blocks(video_id, span, analysis.blocks)
        self.contents.put_stills(video_id, span, stills)
        self.motion_database.put_motion(video_id, analysis.blocks)
        self.catalog.touch(video_id)

    def store_texts(self, video_id: str, span: Span, kind: TextKind, texts: Sequence[Passage]) -> None:
        """Replace the text of one kind that starts in `span`."""
        self.contents.put_texts(video_id, span, kind, texts)
        self.index_texts(video_id, span, kind, texts)

    def index_texts(self, video_id: str, span: Span, kind: TextKind, texts: Sequence[Passage]) -> None:
        """Replace only the passages that search finds. None holds the words of two speakers."""
        turns = (list(turn) for _, turn in groupby(texts, key=lambda text: text.speaker))
        passages = [passage for turn in turns for passage in split_for_retrieval(turn)]
        screens = self.contents.texts(video_id, "screen", span) if kind == "speech" else []
        vectors = self._embed_texts([under_title(passage, screens) for passage in passages])
        self.contents.put_passages(video_id, span, kind, passages, vectors)

    def store_page(self, video_id: str, page: Page) -> None:
        self.store_texts(video_id, page, "page", [Passage(page.start_s, page.end_s, "page", page.caption)])
        self.contents.put_page(video_id, page)

    def timeline(self, video: Video) -> Timeline:
        return self._timelines(video.id, video.revision, video.info.duration_s)

    def sketches(self, scope: Filter) -> list[Sketched]:
        """Those of the videos that a search covers."""
        videos = self.catalog.versions(scope)
        for embedders in {embedders for _, embedders, _ in videos}:
            self.require_current(embedders)
        return self._scanner.load({video_id: version for video_id, _, version in videos})

    def still_jpeg(self, video_id: str, still: Still) -> bytes:
        return self._still_path(video_id, still).read_bytes()

    def require_current(self, embedders: str) -> None:
        if embedders != self.embedders:
            raise ConflictError(
                f"A video was indexed with {embedders}, but the embedders are now {self.embedders}. "
                "Run `gopzoom reindex`, or set the earlier models again."
            )

    def reindex(self, video: Video) -> None:
        """Draw a video's sketches and write its motion again. Only a change of embedders needs a model."""
        if video.embedders != self.embedders:
            self._embed_anew(video.id)
        else:
            self.contents.sketch(video.id)
        # Removing before reading keeps whatever an ingest stores meanwhile.
        self.motion_database.remove(video.id)
        self._restore(video.id, serving=True)

    def reindex_all(self) -> int:
        with self._reindexing:
            self.motion_database.open_collections()
            self.motion_database.mark(whole=False)
            video_ids = [video_id for video_id, *_ in self.catalog.versions(Filter())]
            for video_id in video_ids:
                with suppress(UnknownVideoError):
                    self.reindex(self.catalog.get(video_id))
            self.motion_database.mark(whole=True)
        return len(set(map(upload_id_of, video_ids)))

    def restore_index(self) -> None:
        """Rebuild what is missing from the catalog. Sketches of other embedders wait for `reindex_all`."""
        videos = self.catalog.versions(Filter())
        for video_id, embedders, version in videos:
            if version is None and embedders == self.embedders:
                self.contents.sketch(video_id)
        if not self.motion_database.is_whole():
            for video_id, *_ in videos:
                self._restore(video_id, serving=False)
            self.motion_database.mark(whole=True)

    def on_delete(self, forget: Callable[[str], None]) -> None:
        """Have a cache told the id of each video that is deleted, from any thread."""
        self._forgetters.append(forget)

    def delete(self, video_id: str) -> None:
        cameras = self.catalog.widened(Filter((video_id,))).video_ids
        remove_video(self.folder, self.catalog, video_id)
        for camera in cameras or [video_id]:
            self._purge(camera)
        self.folder.keep_spare()

    def tidy(self) -> None:
        """Call this now and then. A deleted video is purged in two rounds, as work on it may end late."""
        for video_id in self.folder.abandoned():
            if not self.catalog.has(video_id):
                self.folder.remove(video_id)
        self.folder.sweep()
        deleted = set(self.catalog.pending_deletions())
        for video_id in deleted:
            if self._purge(video_id) and video_id in self._deleted_before:
                self.catalog.finish_deletion(video_id)
        self._deleted_before = deleted
        self.catalog.scrub()
        self.folder.keep_spare()

    def close(self) -> None:
        self.motion_database.close()
        self._engine.dispose()

    def _purge(self, video_id: str) -> bool:
        """False if its vectors must wait for ChromaDB."""
        for forget in self._forgetters:
            forget(video_id)
        self.folder.remove(video_id)
        try:
            self.motion_database.remove(video_id)
        except IndexUnavailableError:
            return False
        return True

    def _restore(self, video_id: str, *, serving: bool) -> None:
        self.motion_database.put_motion(video_id, self.contents.blocks(video_id), serving=serving)
        for page in self.contents.pages(video_id):
            self.motion_database.integrate(video_id, "fine", self.contents.blocks(video_id, page), [page])

    def _embed_anew(self, video_id: str) -> None:
        stills = self.contents.stills(video_id)
        changed = [still for still, vector in stills if vector is not None]
        vectors: dict[Still, Vectors] = {}
        for first in range(0, len(changed), EMBED_BATCH):
            batch = changed[first : first + EMBED_BATCH]
            jpegs = [self.still_jpeg(video_id, still) for still in batch]
            vectors.update(zip(batch, self.pictures.embed_pictures(jpegs), strict=True))
        passages, screens = self.contents.passages_by_id(video_id), self.contents.texts(video_id, "screen")
        texts = [under_title(p, screens if p.kind == "speech" else []) for p in passages.values()]
        text_vectors = self._embed_texts(texts)
        self.catalog.update(video_id, embedders=HALF_EMBEDDED)
        self.contents.put_stills(video_id, ALWAYS, [(still, vectors.get(still)) for still, _ in stills])
        self.contents.set_passage_vectors(list(passages), text_vectors)
        self.contents.sketch(video_id)
        self.catalog.touch(video_id)
        self.catalog.update(video_id, embedders=self.embedders)

    def _embed_texts(self, texts: Sequence[str]) -> Vectors:
        return self.words.embed(texts) if texts else np.zeros((0, 1), np.float32)

    def _still_path(self, video_id: str, still: Still) -> Path:
        return self.folder.still(video_id, still.start_s, crop=still.box is not None)

    def _load_timeline(self, video_id: str, _revision: int, duration_s: float) -> Timeline:
        return Timeline(duration_s, self.contents.blocks(video_id), self.contents.stills(video_id))
