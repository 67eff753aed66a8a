"""Speakers, from the upload to the answer."""

import json
import wave
from dataclasses import replace

import numpy as np
import pytest

from memory.records import Voice
from motion.subtitles.cues import Cue
from tests.fakes import ScriptedEndpoint, fake_models
from tests.gateway import colour_video, ended, gateway, refused, settings_for, upload

BUDGET, OPENING = "The budget is forty thousand dollars.", "The opening will be in October."
PARKING, DOUBT = "We need more parking.", "That budget is far too small."
TURNS = [("Speaker One", BUDGET), ("Ann Lee", OPENING), ("Speaker One", PARKING), ("Ann Lee", DOUBT)]
VTT = "WEBVTT\n\n" + "".join(
    f"00:0{2 * n}.000 --> 00:0{2 * n + 1}.900\n<v {name}>{text}</v>\n\n"
    for n, (name, text) in enumerate(TURNS)
)


class NewVoiceEachStep:
    def transcribe(self, samples, offset_s, subtitles):
        return [Cue(offset_s + 1, offset_s + 3, "Hello there.")]

    def attribute(self, samples, offset_s, cues, known):
        name = f"Speaker {len(known) + 1}"
        voice = Voice(name, frozenset([0]), 2.0, np.ones(4, np.float32))
        return [replace(cue, speaker=name) for cue in cues], [voice]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("speakers")


@pytest.fixture(scope="module")
def endpoint():
    return ScriptedEndpoint()


@pytest.fixture(scope="module")
def client(folder, endpoint):
    with gateway(
        settings_for(folder / "data"), replace(fake_models(endpoint), speech=NewVoiceEachStep())
    ) as client:
        yield client


def add_meeting(client, folder, seed):
    path = colour_video(folder / f"{seed}.mp4", ["red", "blue"], seed=seed)
    return upload(client, path, subtitles=VTT.encode()).json()["id"]


@pytest.fixture(scope="module")
def meeting(client, folder):
    return add_meeting(client, folder, 0)


def ask(client, video_id, question):
    return client.post("/ask", json={"video_id": video_id, "question": question}).json()


def quoted(reply):
    everything = json.dumps([reply["answer"], reply["citations"]])
    return [text for _, text in TURNS if text in everything]


def transcript(client, video_id):
    return [
        (s["speaker"], s["text"]) for s in client.get(f"/videos/{video_id}/transcript").json()["segments"]
    ]


def rename(client, video_id, old, new):
    return client.patch(f"/videos/{video_id}/speakers", json={"speaker": old, "name": new})


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What did Speaker One say?", [BUDGET, PARKING]),
        ("what did speaker 1 say", [BUDGET, PARKING]),
        ("What does the second speaker talk about?", [OPENING, DOUBT]),
        ("What did Ann say about the budget?", [DOUBT]),
        ("What did Lee say after the parking?", [DOUBT]),
        ("When does Ann Lee mention the budget?", [DOUBT]),
        ("What did Ann say about parking?", []),
        ("What did Speaker 3 say?", []),
        ("What did Bob say?", []),
    ],
)
def test_a_question_about_one_speaker_quotes_nobody_else(client, meeting, question, expected):
    reply = ask(client, meeting, question)
    assert (quoted(reply), reply["found"]) == (expected, bool(expected))


def test_a_model_reads_only_the_speaker_who_is_asked_about(client, meeting, endpoint):
    endpoint.requests.clear()
    ask(client, meeting, "According to Ann, how big is the budget?")
    prompts = json.dumps(endpoint.requests)
    assert DOUBT in prompts and BUDGET not in prompts


@pytest.mark.parametrize(
    ("question", "start"),
    [
        ("Who mentioned parking?", "Speaker One, "),
        ("How many people speak?", "2 speakers: Speaker One and Ann Lee."),
        ("Who said they like penguins?", "I could not tell"),
        ("Who spoke last?", "Ann Lee."),
    ],
)
def test_questions_about_who_spoke(client, meeting, question, start):
    assert ask(client, meeting, question)["answer"].startswith(start)


def test_a_new_name_reaches_everything_and_outlasts_another_ingest(client, folder):
    video_id = add_meeting(client, folder, 1)
    speakers = rename(client, video_id, "Speaker One", " Dr.\nBo/Chair ").json()["speakers"]
    assert speakers[0] == {"name": "Dr. Bo/Chair", "seconds": 3.8, "segments": 2, "first_s": 0}
    assert add_meeting(client, folder, 1) == video_id
    client.post(f"/videos/{video_id}/retry").raise_for_status()
    ended(client, video_id)
    assert transcript(client, video_id)[:2] == [
        ("Dr. Bo/Chair", f"Dr. Bo/Chair: {BUDGET}"),
        ("Ann Lee", f"Ann Lee: {OPENING}"),
    ]
    assert quoted(ask(client, video_id, "What did the chair say?")) == [BUDGET, PARKING]
    assert refused(rename(client, video_id, "Speaker One", "Cy"), 404, "'Dr. Bo/Chair', 'Ann Lee'")
    assert refused(rename(client, video_id, "Ann Lee", " "), 422, "name: it is empty")


def test_voices_pass_from_step_to_step_and_can_be_joined(client, folder):
    with wave.open(str(path := folder / "call.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(2 * 8000 * 200))
    video_id = upload(client, path).json()["id"]
    assert transcript(client, video_id) == [("Speaker 1", "Hello there."), ("Speaker 2", "Hello there.")]
    rename(client, video_id, "Speaker 1", "Ann").raise_for_status()
    overview, read = (
        client.post(f"/tools/{name}", json={"video_id": video_id}).json() for name in ("overview", "read")
    )
    assert "Speakers: Ann (2 s), Speaker 2 (2 s)." in overview["summary"]
    assert [item["text"] for item in read["evidence"]] == ["Ann: Hello there.", "Speaker 2: Hello there."]
    [joined] = rename(client, video_id, "Speaker 2", "Ann").json()["speakers"]
    assert (joined["name"], joined["segments"]) == ("Ann", 2)

    client.put(f"/videos/{video_id}/subtitles", content=VTT.replace("One", "1")).raise_for_status()
    ended(client, video_id)
    assert transcript(client, video_id)[0][0] == "Speaker 1"
