"""Search over sketches, the motion database, and the upgrade of a folder that had neither."""

import base64
import sqlite3
from contextlib import closing
from dataclasses import replace

import chromadb
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memory import motion_database as index
from memory.catalog.contents import ALWAYS
from memory.records import Filter, Passage, Span, Still
from memory.search import engine as search
from memory.search.engine import Search
from memory.search.scan import nearest_stills
from memory.search.sketches import LONGEST_RUN_S, alike_runs
from motion.records import FIELD_SHAPE, Block, Camera
from tests.fakes import COLOURS, WordEmbedder
from tests.libraries import add, opened

PICTURES = dict(zip(COLOURS, np.eye(6, dtype=np.float32), strict=False))


@pytest.fixture
def library(tmp_path):
    with opened(tmp_path) as library:
        yield library


def show(library, video_id, start_s, colours):
    """One still a second. None is a still in which nothing changed."""
    stills = [(Still(t, t + 1, t), PICTURES.get(colour)) for t, colour in enumerate(colours, start_s)]
    library.contents.put_stills(video_id, Span(start_s, start_s + len(colours)), stills)


def pan(library, video_id, start_s, rates):
    labels = {-1: ("pan_left",), 0: ("static",), 1: ("pan_right",)}
    blocks = [
        Block(
            t,
            t + 1,
            False,
            Camera(rate, 0, 0, 0, labels[np.sign(rate)]),
            (),
            0,
            np.full(FIELD_SHAPE, t, "i1"),
        )
        for t, rate in enumerate(rates, start_s)
    ]
    library.contents.put_blocks(video_id, Span(start_s, start_s + len(rates)), blocks)
    library.motion_database.put_motion(video_id, blocks)
    return blocks


def say(library, video_id, *texts, kind="speech"):
    cues = [Passage(10.0 * row, 10.0 * row + 2, kind, text) for row, text in enumerate(texts)]
    library.store_texts(video_id, ALWAYS, kind, cues)


def found(library, text, **scope):
    return [(h.video_id, h.start_s, h.end_s) for h in Search(library).moments(text, Filter(**scope), 10)]


def test_a_hit_lasts_until_the_picture_changes_and_keeps_to_its_filter(library):
    ours, other = add(library, "ours"), add(library)
    show(library, ours, 0, ["red", "blue", None, None, "red"])
    show(library, other, 0, ["blue", None])
    assert sorted(found(library, "blue")) == sorted([(ours, 1, 4), (other, 0, 2)])
    assert found(library, "blue", collection="ours") == [(ours, 1, 4)]
    library.delete(ours)
    assert found(library, "blue") == [(other, 0, 2)]


def test_search_sees_what_another_process_replaces(library, monkeypatch):
    monkeypatch.setattr(search, "PASSAGES", -39)  # with ten hits, this leaves a shortlist of one
    video_id = add(library)
    say(library, video_id, "a heron lands", "an otter dives")
    assert found(library, "otter") == [(video_id, 10, 12)]
    with opened(library.folder.root) as other:
        say(other, video_id, "a stoat runs", "a heron lands", "an otter swims")
    assert found(library, "otter") == [(video_id, 20, 22)]


def test_a_step_that_runs_again_after_a_reindex_leaves_each_still_in_one_view(library):
    video_id = add(library)
    show(library, video_id, 0, ["red", "green"])
    show(library, video_id, 2, ["blue", "red"])
    library.reindex_all()
    show(library, video_id, 2, ["yellow", "red"])
    assert len(library.sketches(Filter())[0].views.codes) == 4
    assert [found(library, name) for name in ("green", "blue", "yellow")] == [
        [(video_id, 1, 2)],
        [],
        [(video_id, 2, 3)],
    ]


def test_a_view_never_takes_in_the_stills_of_a_video_ingested_alongside(library):
    ours, other = add(library), add(library)
    for start_s in (0, 2):
        for video_id in (ours, other):
            show(library, video_id, start_s, ["red", "red"])
    library.reindex_all()
    assert len(nearest_stills(library.sketches(Filter((ours,))), PICTURES["red"], 10)) == 4


def test_a_short_list_of_views_holds_the_best_stills(library):
    random = np.random.default_rng(0)
    vectors = random.normal(size=(100, 64)).repeat(4, axis=0) + 0.1 * random.normal(size=(400, 64))
    vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
    library.contents.put_stills(
        add(library), ALWAYS, [(Still(t, t + 1, t), v) for t, v in enumerate(vectors)]
    )
    for query in random.normal(size=(20, 64)).astype(np.float32) / 8:
        ids = nearest_stills(library.sketches(Filter()), query, 8)
        starts_s = {span.start_s for _, span in library.contents.scenes(ids)[0]}
        assert len(ids) == 32 and set(np.argsort(-vectors @ query)[:5].tolist()) <= starts_s


def test_a_rare_term_is_found_among_many_passages_within_the_filter(library, monkeypatch):
    monkeypatch.setattr(search, "MANY_PASSAGES", 0)
    ours, other = add(library, "ours"), add(library)
    for video_id in (ours, other):
        say(library, video_id, "nothing here", "it is filed under XK-42")
    assert found(library, "xk42", collection="ours") == [(ours, 10, 12)]


def test_a_scrap_of_screen_text_that_says_nothing_does_not_outrank_a_picture(tmp_path):
    class Vague(WordEmbedder):
        """As in a real model, short texts lie near the empty one, and nonsense lies nearest."""

        def embed(self, texts):
            rows = super().embed(texts) + 3 * super().embed([""])
            return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    with opened(tmp_path, Vague()) as library:
        show(library, video_id := add(library), 50, ["blue"])
        say(library, video_id, "ebib", "blue door", kind="screen")
        assert found(library, "blue") == [(video_id, 50, 51), (video_id, 10, 12)]


def test_a_move_is_one_run_across_chunks_and_the_longest_comes_first(library):
    video_id = add(library)
    pan(library, video_id, 0, [-0.1, 0, 0, -0.1])
    pan(library, video_id, 4, [-0.1, -0.1, 0.1])
    assert [(h.start_s, h.end_s) for h in Search(library).motion("pan_left", [video_id])] == [(3, 6), (0, 1)]


def test_chromadb_gives_back_the_field_of_each_block_of_a_run(library):
    blocks = pan(library, video_id := add(library), 0, [0, 0, 0, 0.1, 0.1, 0])
    bare = [replace(block, field=np.zeros(FIELD_SHAPE, "i1")) for block in blocks]
    assert library.motion_database.fetch_gop(video_id, bare[1:5]) == blocks[1:5]


@pytest.mark.parametrize(("few_videos", "runs"), [(16, 200), (0, 200), (0, 1)])
def test_like_motion_keeps_to_its_filter(library, monkeypatch, few_videos, runs):
    monkeypatch.setattr(index, "FEW_VIDEOS", few_videos)
    monkeypatch.setattr(index, "NEAREST_RUNS", runs)
    ours, other = add(library, "ours"), add(library)
    pan(library, ours, 0, [0, -0.1, 0.2, 0])
    pan(library, other, 0, [0.1, 0, 0.1])
    hits = Search(library).moving_like(other, 0.5, Filter(collection="ours"), 1)
    assert [(hit.video_id, hit.start_s) for hit in hits] == [(ours, 2)]


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.floats(0, 1.5), st.floats(0.1, 20)), max_size=40))
def test_runs_cover_every_row_and_stay_short_and_alike(steps):
    angles, starts_s = np.cumsum(np.reshape(steps, (-1, 2)), axis=0).T
    vectors = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    runs = list(alike_runs(vectors, starts_s, 0.8))
    assert [row for run in runs for row in range(run.start, run.stop)] == list(range(len(steps)))
    for run in runs:
        assert (vectors[run] @ vectors[run.start] > 0.799).all() and np.ptp(starts_s[run]) < LONGEST_RUN_S


def test_a_folder_of_revision_0001_is_upgraded_and_its_old_index_leaves_the_disk(tmp_path):
    with opened(tmp_path) as library:
        show(library, video_id := add(library), 0, ["red", "blue"])
        say(library, video_id, "nothing here", "a heron lands")
        blocks = pan(library, video_id, 0, [0, -0.1])
    later = ("sketched", "answerable", "waiting", "waiting_epoch_s", "due_epoch_s")
    later += ("upload_id", "camera", "cameras", "recorded_at_source")
    with closing(sqlite3.connect(tmp_path / "catalog.db")) as catalog:
        catalog.executescript(
            "DROP INDEX ix_videos_upload_id; DROP TABLE voices; DROP TABLE speaker_names;"
            "ALTER TABLE texts DROP COLUMN speaker;"
            "DROP TABLE sketches; DROP TABLE collections; ALTER TABLE videos ADD COLUMN collection TEXT;"
            + "".join(f"ALTER TABLE videos DROP COLUMN {name};" for name in later)
            + "UPDATE alembic_version SET version_num = '0001'"
        )
    with chromadb.PersistentClient(tmp_path / "chroma", chromadb.Settings(anonymized_telemetry=False)) as old:
        for collection in old.list_collections():
            old.delete_collection(collection.name)
        bulk = {"block": base64.b64encode(np.random.default_rng(0).bytes(3_000_000)).decode()}
        old.create_collection("gopzoom-motion").add(["a"], [[1.0] * 35], [bulk])
        old.create_collection("gopzoom-views-0123abcd", metadata={"whole": True})
    with opened(tmp_path) as library:
        assert (found(library, "blue"), found(library, "heron")) == ([(video_id, 1, 2)], [(video_id, 10, 12)])
        assert library.motion_database.fetch_gop(video_id, blocks) == blocks
        assert Search(library).motion("pan_left", [video_id])
    assert sum(path.stat().st_size for path in tmp_path.glob("chroma*/**/*")) < 1_000_000
