"""Sections that state like facts about different subjects."""

import pytest

from agents.footage import Footage, IndexScores
from agents.tools.sections import ranked_sections
from memory.catalog.contents import ALWAYS
from memory.records import Passage
from memory.search.engine import Search
from tests.libraries import add, opened


@pytest.fixture
def ranked(tmp_path):
    with opened(tmp_path) as library:

        def ranked(question, speech, screens=()):
            video = library.catalog.get(add(library))
            for kind, texts in (("screen", screens), ("speech", speech)):
                library.store_texts(
                    video.id, ALWAYS, kind, [Passage(a, b, kind, text) for a, b, text in texts]
                )
            search = Search(library)
            scores = IndexScores.find(search, search.query(question), Footage(library, video, video.span))
            return scores.passages[0], ranked_sections([scores])

        yield ranked


def test_what_is_said_nearby_tells_whose_fact_it_is(ranked):
    speech = [
        (0, 2, "next comes our tunnel"),
        (6, 8, "its total cost was nine"),
        (100, 102, "next comes our new bridge over there"),
        (106, 108, "its total cost was five million"),
        (112, 114, "people really love walking across that bridge"),
    ]
    best, sections = ranked("total cost bridge", speech)
    assert best.start_s == 6 and [section.passage.start_s for section in sections] == [106, 6]


def test_a_heading_that_only_the_picture_encoder_understands_decides(ranked):
    screens = [(0, 30, "Greenhouses\ncost: nine"), (30, 60, "Bluebells\ncost: five or six")]
    best, sections = ranked("cost, blue", [], screens)
    assert best.start_s == 0 and [section.span.start_s for section in sections] == [30, 0]
