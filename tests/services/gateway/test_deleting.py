"""A deleted video leaves no words behind, and takes no question about other videos with it."""

from itertools import count

import pytest

from agents.strategies.asking import ask
from memory.search.engine import Search
from tests.gateway import colour_video, refused, srt, upload

SEEDS = count()


@pytest.fixture
def add(client, tmp_path):
    def add(colour, **fields):
        clip = colour_video(tmp_path / "a.mp4", [colour], seed=next(SEEDS))
        return upload(client, clip, **fields).json()["id"]

    yield add
    for video in client.get("/videos").json()["videos"]:
        client.delete(f"/videos/{video['id']}")


@pytest.fixture
def delete_at(client, monkeypatch):
    """Deletes a video at the moment when a question first embeds its words."""

    def delete_at(video_id):
        def deleting(*arguments):
            client.delete(f"/videos/{video_id}")
            return query(*arguments)

        query = Search._in_words
        monkeypatch.setattr(Search, "_in_words", deleting)

    return delete_at


@pytest.mark.parametrize("colour", ["green", "blue"])
@pytest.mark.parametrize(
    ("route", "body", "cited"),
    [
        ("/ask", {"question": "Which videos show a blue wall?"}, "citations"),
        ("/tools/find_all", {"what": "a blue wall"}, "evidence"),
    ],
)
def test_a_library_question_goes_on_without_a_deleted_video(
    client, add, delete_at, colour, route, body, cited
):
    kept = add("blue")
    delete_at(add(colour))
    reply = client.post(route, json=body).raise_for_status().json()
    assert {item["video_id"] for item in reply[cited]} == {kept} and reply["complete"]


def test_an_answer_never_cites_a_video_deleted_while_it_was_written(client, add, monkeypatch):
    ids, deleted = {add("blue"), add("blue")}, []

    async def ask_then_delete(inquiry, strategy):
        finding = await ask(inquiry, strategy)
        if not deleted:
            deleted.append(finding.citations[0].video.id)
            inquiry.dependencies.library.delete(*deleted)
        return finding

    monkeypatch.setattr("services.gateway.questions.ask", ask_then_delete)
    reply = client.post("/ask", json={"question": "What is blue?"}).json()
    assert {citation["video_id"] for citation in reply["citations"]} == ids - set(deleted)


def test_a_question_about_the_deleted_video_itself_is_404(client, add, delete_at):
    delete_at(video_id := add("blue"))
    assert refused(
        client.post("/ask", json={"video_id": video_id, "question": "What is blue?"}), 404, video_id
    )


def test_no_file_holds_a_deleted_transcript(client, settings, add):
    def holders():
        files = filter(lambda path: path.is_file(), settings.data_dir.rglob("*"))
        return [path.name for path in files if b"zanzibar" in path.read_bytes().lower()]

    add("red", subtitles=srt((1, 2, "Something else.")))
    video_id = add("blue", subtitles=srt((1, 2, "The password is Zanzibar.")))
    add("green", subtitles=srt((1, 2, "Something more.")))
    assert holders()
    client.delete(f"/videos/{video_id}")
    assert holders() == []
