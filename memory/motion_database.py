"""The motion database, in ChromaDB. It holds nothing that the catalog cannot rebuild.

A row is a run of blocks that move alike. Its vector is their mean descriptor, and it carries each block's
own descriptor and field.
"""

import base64
import logging
import shutil
import zlib
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import chromadb
import numpy as np
from chromadb.config import Settings
from chromadb.errors import NotFoundError
from numpy.typing import NDArray

from memory.errors import IndexUnavailableError
from memory.records import Hit, Span, Vectors, block_id
from memory.search.sketches import alike_runs
from motion.descriptor import DESCRIPTOR_LENGTH, describe_block
from motion.records import FIELD_SHAPE, Block

log = logging.getLogger(__name__)

SERVER_TIMEOUT_S = 120.0
EMBEDDED_BATCH = 64  # embedded, ChromaDB holds the GIL while it writes, which stalls every request
SAME_MOTION = 0.8
NEAREST_RUNS = 200
# ChromaDB reads every row that a filter keeps. For more videos than this, it is faster to filter afterwards.
FEW_VIDEOS, UNFILTERED_RUNS = 16, 2000
RUNS, SLICES = "gopzoom-motion-runs", "gopzoom-motion-slices"
# Each sync writes the ids of all rows again, and each start replays the rows since the last sync.
HNSW: Any = {"hnsw": {"space": "cosine", "ef_search": 200, "ef_construction": 64, "sync_threshold": 10_000}}
BLOCK = np.dtype(
    [
        ("start_s", "<f8"),
        ("end_s", "<f8"),
        ("descriptor", "<f2", DESCRIPTOR_LENGTH),
        ("field", "i1", FIELD_SHAPE),
    ]
)


@contextmanager
def _explained() -> Iterator[None]:
    """ChromaDB fails with errors of many kinds: its own, its HTTP client's, and bare `Exception`."""
    try:
        yield
    except Exception as error:
        raise IndexUnavailableError(
            f"The vector index failed ({type(error).__name__}: {str(error)[:200]}). Check the free disk "
            "space and any ChromaDB server. If the index is damaged, stop gopzoom and run `gopzoom reindex`."
        ) from error


@contextmanager
def _dispensable() -> Iterator[None]:
    """For what a question can do without, as the catalog has the same blocks and pages."""
    try:
        yield
    except Exception as error:
        log.warning("Going on without the vector index (%s)", type(error.__cause__ or error).__name__)


class MotionDatabase:
    @_explained()
    def __init__(self, location: Path | str) -> None:
        """`location` is a folder that this process owns, or a server's URL."""
        self._client = _open_folder(location) if isinstance(location, Path) else _open_server(location)
        self._largest_batch = self._client.get_max_batch_size()
        self._batch_size = EMBEDDED_BATCH if isinstance(location, Path) else self._largest_batch
        self.open_collections()

    @_explained()
    def open_collections(self) -> None:
        """Also creates those that a server has lost."""
        self._runs, self._slices = (
            self._client.get_or_create_collection(name, configuration=HNSW, embedding_function=None)
            for name in (RUNS, SLICES)
        )

    def put_motion(self, video_id: str, blocks: Sequence[Block], *, serving: bool = True) -> None:
        """Unless requests are being served, it writes in larger batches, which is twice as fast."""
        stored = np.array([(b.start_s, b.end_s, describe_block(b), b.field) for b in blocks], BLOCK)
        descriptors = stored["descriptor"].astype(np.float32)
        runs = list(alike_runs(descriptors, stored["start_s"], SAME_MOTION))
        self._put(
            self._runs,
            [block_id(video_id, blocks[run.start].start_s) for run in runs],
            [descriptors[run].mean(axis=0) for run in runs],
            [{"video_id": video_id, "blocks": _pack(stored[run])} for run in runs],
            self._batch_size if serving else self._largest_batch,
        )

    def fetch_gop(self, video_id: str, blocks: Sequence[Block]) -> list[Block]:
        """GOPAgen's `fetchGOP`: these blocks, each with its field from the database. None if it is down."""
        runs = []
        with _dispensable():
            ids = sorted(self._runs.get(where={"video_id": video_id}, include=[])["ids"], key=_start_ms)
            places = {bisect_right(ids, round(block.start_s * 1000), key=_start_ms) for block in blocks}
            runs = self._read([ids[place - 1] for place in places if place])
        fields = {float(block["start_s"]): block["field"] for _, run in runs for block in run}
        return [replace(block, field=fields[block.start_s]) for block in blocks if block.start_s in fields]

    def integrate(self, video_id: str, level: str, blocks: Sequence[Block], pages: Sequence[Span]) -> None:
        """GOPAgen's `integrate`: write back the slice that a zoom round chose, linked to its pages."""
        if not blocks:
            return
        place = {
            "video_id": video_id,
            "start_s": float(blocks[0].start_s),
            "end_s": float(blocks[-1].end_s),
            "level": level,
            "blocks": [block_id(video_id, block.start_s) for block in blocks],
            "pages": [block_id(video_id, page.start_s) for page in pages] or None,
        }
        vector = np.mean([describe_block(block) for block in blocks], axis=0)
        with _dispensable():
            self._put(self._slices, [f"{block_id(video_id, blocks[0].start_s)}:{level}"], [vector], [place])

    @_explained()
    def moving_like(self, block: Block, video_ids: Sequence[str] | None, count: int) -> list[Hit]:
        """The blocks of the nearest runs, each scored by its own descriptor, best first."""
        wanted = describe_block(block)
        hits = {
            Hit(float(other["start_s"]), float(other["end_s"]), video_id, min(cosine, 1.0), "motion")
            for video_id, run in self._read(self._nearest_runs(wanted, video_ids, max(count, NEAREST_RUNS)))
            for other, cosine in zip(run, (run["descriptor"] @ wanted).tolist(), strict=True)
        }
        return sorted(hits, key=lambda hit: (-hit.score, hit.video_id, hit.start_s))[:count]

    def is_whole(self) -> bool:
        """False for an index that is new, was lost, or whose rebuilding broke off."""
        return bool((self._runs.metadata or {}).get("whole"))

    @_explained()
    def mark(self, *, whole: bool) -> None:
        self._runs.modify(metadata={"whole": whole})

    @_explained()
    def remove(self, video_id: str) -> None:
        for collection in (self._runs, self._slices):
            ids = collection.get(where={"video_id": video_id}, include=[])["ids"]
            for first in range(0, len(ids), self._batch_size):
                collection.delete(ids=ids[first : first + self._batch_size])

    def close(self) -> None:
        self._client.close()

    def _nearest_runs(self, vector: Vectors, video_ids: Sequence[str] | None, count: int) -> list[str]:
        def nearest(count: int, where: Any = None) -> list[str]:
            return list(self._runs.query([vector], n_results=count, where=where, include=[])["ids"][0])

        if video_ids is None:
            return nearest(count)
        if len(ours := set(video_ids)) > FEW_VIDEOS:
            kept = [row for row in nearest(UNFILTERED_RUNS) if row.partition(":")[0] in ours]
            if len(kept) >= count:
                return kept[:count]
        return nearest(count, {"video_id": {"$in": list(video_ids)}})

    def _read(self, ids: list[str]) -> list[tuple[str, NDArray[np.void]]]:
        places = self._runs.get(ids=ids, include=["metadatas"])["metadatas"] if ids else []
        return [(place["video_id"], _unpack(place["blocks"])) for place in places]

    @_explained()
    def _put(
        self, collection: Any, ids: list[str], vectors: list[Vectors], places: list[Any], batch_size: int = 1
    ) -> None:
        for first in range(0, len(ids), batch_size):
            batch = slice(first, first + batch_size)
            collection.upsert(ids=ids[batch], embeddings=vectors[batch], metadatas=places[batch])


def _open_folder(folder: Path) -> Any:
    """A folder with outdated collections is started afresh, as deleting them would free no space."""
    discarded = folder.with_suffix(".outdated")
    client = chromadb.PersistentClient(folder, Settings(anonymized_telemetry=False))
    if _outdated(client):
        client.close()  # type: ignore[attr-defined]
        shutil.rmtree(discarded, ignore_errors=True)
        folder.rename(discarded)
        client = chromadb.PersistentClient(folder, Settings(anonymized_telemetry=False))
    shutil.rmtree(discarded, ignore_errors=True)
    return client


def _open_server(address: str) -> Any:
    url, settings = urlsplit(address), Settings(anonymized_telemetry=False)
    client: Any = chromadb.HttpClient(
        url.hostname or "", url.port or 8000, ssl=url.scheme == "https", settings=settings
    )
    # The client has no setting for this, and would wait for a frozen server for ever.
    client._server._session.timeout = SERVER_TIMEOUT_S
    for name in _outdated(client):
        with suppress(NotFoundError):  # another process that is starting was first
            client.delete_collection(name)
    return client


def _outdated(client: Any) -> list[str]:
    names = [collection.name for collection in client.list_collections()]
    return [name for name in names if name.startswith("gopzoom-") and name not in (RUNS, SLICES)]


def _start_ms(row_id: str) -> int:
    return int(row_id.partition(":")[2])


def _pack(blocks: NDArray[np.void]) -> str:
    return base64.b64encode(zlib.compress(blocks.tobytes())).decode()


def _unpack(text: str) -> NDArray[np.void]:
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), BLOCK)
