"""Fills a library with synthetic videos, each patterned on one that was really ingested.

A copy keeps its pattern's blocks, stills and passages, and so their density. It also keeps how each still
differs from the mean of its shot. What a shot shows is drawn anew: a blend of the pattern's own shots, of
noise, and of the direction in which the real text encoder puts a random caption. Pictures thus stay in their
own cone, apart from the queries, and some match a query about as well as a real match does.
"""

import itertools
import re
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from string import ascii_lowercase

import numpy as np

from memory.catalog.contents import ALWAYS, Contents
from memory.catalog.database import open_database
from memory.catalog.videos import Catalog, new_id
from memory.library import Library
from memory.records import Filter, Passage, Span, Still, Vectors
from motion.records import Block, MediaInfo

SUBJECTS = """a dog|a cyclist|two children|a chef|a red bus|an old man|a horse|a woman with an umbrella|
a robot|a football player|a crane|a sailing boat|a cat|a police car|a dancer|a flock of birds|a nurse|
a tractor|a guitarist|a drone|a teacher|a tram|a deer|a crowd|a diver|a helicopter|a mechanic|a baby|
a skier|a monk"""
PLACES = """on a beach|in a kitchen|at night|in the snow|on a bridge|in a forest|at a market|in an office|
in the rain|on a stage|in a harbour|at a railway station|in a garden|in the desert|on a mountain road|
in a classroom|in a factory|at sunset|beside a lake|in a stadium"""
CAPTIONS = [
    f"{subject.strip()} {place.strip()}"
    for subject, place in itertools.product(SUBJECTS.split("|"), PLACES.split("|"))
]
np.random.default_rng(0).shuffle(CAPTIONS)
# No query is among the captions that the vectors are made from.
QUERIES, SHOWN = CAPTIONS[:100], CAPTIONS[100:300]
# How much of a new scene or passage comes from a caption, from the pattern's own, and from noise.
BLEND = (0.35, 0.75, 0.55)
VOCABULARY = 50_000


@dataclass(frozen=True)
class Pattern:
    info: MediaInfo
    blocks: list[Block]
    stills: list[tuple[Still, Vectors | None]]
    passages: list[Passage]
    passage_vectors: Vectors

    @classmethod
    def read(cls, data_dir: Path) -> "Pattern":
        """The longest video of a library that is not in use. Opening may migrate, so a copy is read."""
        with tempfile.TemporaryDirectory() as folder:
            engine = open_database(f"sqlite:///{shutil.copy(data_dir / 'catalog.db', folder)}")
            video = max(Catalog(engine).matching(Filter()), key=lambda video: video.info.duration_s)
            contents = Contents(engine)
            found, vectors = contents.passages(video_id=video.id)
            blocks, stills = contents.blocks(video.id), contents.stills(video.id)
            engine.dispose()
        return cls(video.info, blocks, stills, [passage for *_, passage in found], vectors)


class Forger:
    def __init__(self, library: Library, patterns: Sequence[Pattern], seed: int) -> None:
        self._library, self._random = library, np.random.default_rng(seed)
        self._shown, self._said = (
            vectors - vectors.mean(axis=0)
            for vectors in (library.pictures.embed_texts(SHOWN), library.words.embed(SHOWN))
        )
        texts = [*CAPTIONS, *(passage.text for pattern in patterns for passage in pattern.passages)]
        real = sorted(set(re.findall(r"\w{5,}", " ".join(texts).lower())))
        invented = map("".join, self._random.choice(list(ascii_lowercase), (VOCABULARY - len(real), 7)))
        self._words = self._random.permutation([*real, *invented]).tolist()

    def add(self, pattern: Pattern, collection: str) -> None:
        """Stills are stored a chunk at a time, as in an ingest, and the rest at once, as in a reindex."""
        library, video_id, contents = self._library, new_id(), self._library.contents
        library.catalog.add(video_id, video_id, f"{video_id}.mp4", [pattern.info], library.embedders)
        blocks = [self._block(block) for block in pattern.blocks]
        contents.put_blocks(video_id, ALWAYS, blocks)
        library.motion_database.put_motion(video_id, blocks, serving=False)
        stills = self._stills(pattern)
        for chunk in itertools.starmap(
            Span, itertools.pairwise([*pattern.info.chunk_starts_s, ALWAYS.end_s])
        ):
            contents.put_stills(video_id, chunk, [pair for pair in stills if chunk.holds(pair[0].start_s)])
        vectors = _unit(self._redrawn(pattern.passage_vectors, self._said))
        for kind in {passage.kind for passage in pattern.passages}:
            rows = [row for row, passage in enumerate(pattern.passages) if passage.kind == kind]
            passages = [self._reworded(pattern.passages[row]) for row in rows]
            contents.put_passages(video_id, ALWAYS, kind, passages, vectors[rows])
        done = {"status": "ready", "stage": "ready", "progress": 1.0, "searchable": True}
        library.catalog.update(video_id, **done)
        library.catalog.join(video_id, [collection])

    def _stills(self, pattern: Pattern) -> list[tuple[Still, Vectors | None]]:
        real = np.array([vector for _, vector in pattern.stills if vector is not None])
        starts_s = [still.start_s for still, vector in pattern.stills if vector is not None]
        cuts_s = [block.start_s for block in pattern.blocks if block.cut]
        shots = np.unique(np.searchsorted(cuts_s, starts_s, side="right"), return_inverse=True)[1]
        means = np.array([real[shots == shot].mean(axis=0) for shot in range(shots.max() + 1)])
        vectors = iter(_unit(real + (self._redrawn(means, self._shown) - means)[shots]))
        return [(still, None if vector is None else next(vectors)) for still, vector in pattern.stills]

    def _redrawn(self, vectors: Vectors, captions: Vectors) -> Vectors:
        """Other vectors, each as far from their common mean as the one that it replaces."""
        mean, random = vectors.mean(axis=0), self._random

        def mixed(pool: Vectors, count: int) -> Vectors:
            return sum(
                random.random((len(vectors), 1), np.float32) * random.choice(pool, len(vectors))
                for _ in range(count)
            )

        parts = (
            mixed(captions, 2),
            mixed(vectors - mean, 3),
            random.standard_normal(vectors.shape, np.float32),
        )
        direction = _unit(sum(share * _unit(part) for share, part in zip(BLEND, parts, strict=True)))
        return mean + direction * np.linalg.norm(vectors - mean, axis=1, keepdims=True)

    def _block(self, block: Block) -> Block:
        """Faster or slower, and elsewhere in the frame, so that descriptors differ between copies."""
        pace, camera = 0.6 + self._random.random(), block.camera
        camera = camera and replace(camera, pan=camera.pan * pace, tilt=camera.tilt * pace)
        field = block.field[:, np.arange(16) - self._random.integers(16)]
        return replace(block, camera=camera, activity=block.activity * pace, field=field)

    def _reworded(self, passage: Passage) -> Passage:
        """Longer words are drawn anew, by Zipf's law."""
        text = re.sub(
            r"\w{5,}", lambda _: self._words[int(VOCABULARY ** self._random.random()) - 1], passage.text
        )
        return replace(passage, text=text)


def _unit(vectors: Vectors) -> Vectors:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
