"""Speed, recall and size of search over a large library, through HTTP with the default embedders.

    python -m benchmarks.search_scale build WORK --footage DATA --lecture DATA --hours 1000
    python -m benchmarks.search_scale time WORK

Each DATA is the data folder of a real ingest: one of busy footage, and one of a lecture. `build` copies
their longest videos with new vectors (see `search_library.py`), and resumes if it is run again. A third of
the videos form one collection. Each step prints one line of JSON.
"""

import argparse
import json
import sqlite3
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

from benchmarks.agents.answers import gateway
from benchmarks.search_scale.library import QUERIES, Forger, Pattern
from memory.library import Library
from memory.records import Filter, Hit, Video
from memory.search.engine import MANY_PASSAGES, WEAKEST, Query, Search, merge, text_hits
from memory.search.scan import best
from memory.timeline import inherit_vectors
from services.settings import Settings
from services.wiring.runtime import Models
from services.wiring.storage import open_library

LECTURE_SHARE = 0.3
MOTIONS = ["the camera pans left", "zoom in", "something moves to the right", "the camera is still", "a cut"]
TOP, DEPTH = 10, 2000  # exact search ranks everything, and merges the best `DEPTH` of each source


def library_in(work: Path) -> closing[Library]:
    settings = Settings(data_dir=work / "data")
    models = Models.named_in(settings)
    return closing(open_library(settings, models.pictures, models.words))


def build(work: Path, footage: Path, lecture: Path, hours: float) -> dict[str, Any]:
    with library_in(work) as library:
        library.restore_index()
        for video_id in library.catalog.unfinished_runs(1):
            library.delete(video_id)
        patterns = Pattern.read(footage), Pattern.read(lecture)
        lengths_s = [video.info.duration_s for video in library.catalog.matching(Filter())]
        forger = Forger(library, patterns, seed=len(lengths_s))
        while sum(lengths_s) < hours * 3600:
            spoken_s = lengths_s.count(patterns[1].info.duration_s) * patterns[1].info.duration_s
            pattern = patterns[spoken_s < LECTURE_SHARE * sum(lengths_s)]
            forger.add(pattern, collection=str(len(lengths_s) % 3))
            lengths_s.append(pattern.info.duration_s)
    return sizes(work / "data")


def sizes(data: Path) -> dict[str, Any]:
    """The index is all that is derived: ChromaDB's folder, and the sketches and terms in the catalog."""
    with closing(sqlite3.connect(data / "catalog.db")) as catalog:

        def value(query: str) -> Any:
            return catalog.execute(query).fetchone()[0]

        counts = {
            name: value(f"SELECT count(*) FROM {name}") for name in ("videos", "blocks", "stills", "passages")
        }
        counts["hours"] = round(value("SELECT sum(json_extract(info, '$.duration_s')) FROM videos") / 3600)
        derived = ("sketches", "sketches_by_time", "terms", "ix_terms_passage_id")
        inside = sum(value(f"SELECT sum(pgsize) FROM dbstat WHERE name = '{name}'") for name in derived)
    chroma = sum(path.stat().st_size for path in (data / "chroma").rglob("*"))
    parts = {
        "chroma": chroma,
        "index": chroma + inside,
        "rest_of_catalog": (data / "catalog.db").stat().st_size - inside,
    }
    return counts | {f"{name}_gb": round(size / 1e9, 3) for name, size in parts.items()}


def exact(library: Library, videos: Sequence[Video], queries: Sequence[Query]) -> list[dict[str, list[Hit]]]:
    """For each query, the hits, stills and passages that are best when every stored vector is scored."""
    search, contents = Search(library), library.contents
    stills, passages, picture_cosines, text_cosines = [], [], [], []
    pictures, words = np.array([q.picture for q in queries]).T, np.array([q.meaning for q in queries]).T
    for video in videos:
        stored, (found, vectors) = contents.stills(video.id), contents.passages(video_id=video.id)
        stills += [(still.start_s, still.end_s, video.id) for still, _ in stored]
        passages += [row for row, *_ in found]
        picture_cosines.append(inherit_vectors(stored) @ pictures)
        text_cosines.append(vectors @ words)
    ids, results = [video.id for video in videos], []
    for query, seen, said in zip(
        queries, np.concatenate(picture_cosines).T, np.concatenate(text_cosines).T, strict=True
    ):
        rows = best(seen, DEPTH)
        scores = search.picture_scores(seen[rows]).tolist()
        shown = [Hit(*stills[row], score, "picture") for row, score in zip(rows, scores, strict=True)]
        shares = search.term_shares(query.text, None if len(passages) > MANY_PASSAGES else ids)
        read = contents.passages(ids={*shares, *(passages[row] for row in best(said, DEPTH))})
        worded = sorted(
            (h for h in text_hits(query, *read, shares) if h.video_id in ids), key=lambda h: -h.score
        )
        merged = merge(hit for hit in [*shown, *worded] if hit.score >= WEAKEST)
        results.append({"hits": list(islice(merged, TOP)), "stills": shown[:TOP], "passages": worded[:TOP]})
    return results


def recall(wanted: Sequence[Sequence[Hit]], found: Sequence[Sequence[Hit]]) -> float:
    """A hit is recalled if one that was found overlaps it."""
    recalled = [
        any(other.video_id == hit.video_id and other.overlaps(hit) for other in theirs)
        for ours, theirs in zip(wanted, found, strict=True)
        for hit in ours
    ]
    return round(float(np.mean(recalled)), 3)


def measure(work: Path, count: int) -> dict[str, Any]:
    with library_in(work) as library:
        videos = library.catalog.matching(Filter())
    random, texts = Random(0), [*QUERIES[:count], *MOTIONS]
    singles = random.choices(videos, k=len(texts))
    likes = [
        {"moves_like": {"video_id": video.id, "time_s": random.uniform(0, video.info.duration_s)}}
        for video in singles[:20]
    ]
    requests = {
        "library": [{"query": text} for text in texts],
        "collection": [{"query": text, "collection": "0"} for text in texts],
        "one_video": [
            {"query": text, "video_id": video.id} for text, video in zip(texts, singles, strict=True)
        ],
        "moves_like": likes,
        "moves_like_in_collection": [body | {"collection": "0"} for body in likes],
    }
    result, replies, began = sizes(work / "data"), {}, time.perf_counter()
    with gateway(work) as (client, server):
        result["start_s"] = round(time.perf_counter() - began, 1)
        for name, bodies in requests.items():
            replies[name], spent_ms = [], []
            for body in bodies:
                began = time.perf_counter()
                hits = client.json("POST", "/search", json=body)["hits"]
                spent_ms.append(1000 * (time.perf_counter() - began))
                replies[name].append(
                    [Hit(h["start_s"], h["end_s"], h["video_id"], h["score"], h["source"]) for h in hits]
                )
            result[name] = {f"p{rank}_ms": round(np.percentile(spent_ms, rank)) for rank in (50, 95, 100)}
        result["gateway_resident_gb"] = round(server.memory_info().rss / 1e9, 1)
    with library_in(work) as library:
        search = Search(library)
        queries = [search.query(text) for text in QUERIES[:count]]
        scopes = {"library": Filter(), "collection": Filter(collection="0")}
        for name, scope in scopes.items():
            truths = exact(library, library.catalog.matching(scope), queries)
            stills = [search.pictures(query, library.sketches(scope), TOP) for query in queries]
            passages = [search.nearest_passages(query, library.sketches(scope), TOP) for query in queries]
            result[name] |= {
                "recall": recall([truth["hits"] for truth in truths], replies[name][:count]),
                "recall_of_stills": recall([truth["stills"] for truth in truths], stills),
                "recall_of_passages": recall([truth["passages"] for truth in truths], passages),
                "sources": Counter(hit.source for truth in truths for hit in truth["hits"]),
            }
        truths = [exact(library, [video], [query])[0] for video, query in zip(singles, queries, strict=False)]
        result["one_video"]["recall"] = recall([t["hits"] for t in truths], replies["one_video"][:count])
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    steps = parser.add_subparsers(dest="step", required=True)
    building, timing = steps.add_parser("build"), steps.add_parser("time")
    for step in (building, timing):
        step.add_argument("work", type=Path)
    building.add_argument("--footage", type=Path, required=True)
    building.add_argument("--lecture", type=Path, required=True)
    building.add_argument("--hours", type=float, default=1000)
    timing.add_argument("--queries", dest="count", type=int, default=len(QUERIES))
    arguments = vars(parser.parse_args())
    print(json.dumps({"build": build, "time": measure}[arguments.pop("step")](**arguments)))


if __name__ == "__main__":
    main()
