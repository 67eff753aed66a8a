"""Exports through HTTP and the command line, read back as their users' programs would."""

import base64
import csv
import io
import json
from fractions import Fraction
from urllib.parse import quote, unquote
from xml.etree import ElementTree
from zipfile import ZipFile

import opentimelineio as otio
import pytest
from markdown_it import MarkdownIt
from PIL import Image
from typer.testing import CliRunner

from memory.catalog.database import open_database
from memory.catalog.videos import Catalog
from services.cli import app
from tests.clips import film, make_clip, scenery, tone, write_audio, write_video
from tests.gateway import colour_video, refused, srt, upload
from tests.motion.streams import join

NTSC = Fraction(30000, 1001)
NAME = "Zoë's #1 [cut] & 50%.mov"
WORDS = "=1+1 *not bold* [no link](x) it's"
ADAPTERS = {"otio": "otio_json", "xml": "fcp_xml", "edl": "cmx_3600", "fcpxml": "fcpx_xml"}
SHOTS = [(0, 47), (47, 61), (108, 40)]  # first frame, frames
HOUR = 107_892  # 01:00:00;00


def filmed(client, path, rate, seed, **options):
    frames = [
        frame
        for n, (_, count) in enumerate(SHOTS)
        for frame in film(scenery(seed + n), count / 25, pan=n / 9)
    ]
    subtitles = options.pop("subtitles", None)
    video = upload(client, write_video(path, frames, fps=rate, **options), subtitles=subtitles).json()
    assert video["status"] == "ready", video
    return video["id"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("films")


@pytest.fixture(scope="module")
def ntsc(client, folder):
    """With sound, subtitles and a camera's drop-frame timecode."""
    subtitles = srt((0, 1, WORDS), (4, 5, "Goodbye."))
    tags = {"timecode": "01:00:00;00"}
    return filmed(client, folder / NAME, NTSC, 1, audio=tone(5), subtitles=subtitles, metadata=tags)


@pytest.fixture(scope="module")
def pal(client, folder):
    return filmed(client, folder / "pal.mp4", 25, 11)


@pytest.fixture(scope="module")
def sound(client, folder):
    path = write_audio(folder / "talk.m4a", tone(4))
    return upload(client, path, subtitles=srt((1, 2, "Only sound."))).json()["id"]


def shots(client, video_id, format, **params):
    return client.get(f"/videos/{video_id}/shots", params={"format": format, **params}).raise_for_status()


def export(client, format, *spans, text="", **params):
    hits = [{"video_id": video_id, "start_s": a, "end_s": b, "text": text} for video_id, a, b in spans]
    return client.post("/export", params={"format": format, **params}, json={"hits": hits})


def read(response, format, rate=None):
    options = {"rate": float(rate)} if format == "edl" else {}
    found = otio.adapters.read_from_string(response.raise_for_status().text, ADAPTERS[format], **options)
    return found[0] if format == "fcpxml" else found


def frames_of(track):
    return [(clip.source_range.start_time.value, clip.duration().value) for clip in track.find_clips()]


def rows_of(data):
    assert data.startswith(b"\xef\xbb\xbf")
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"))))


def rendered(markdown):
    """Its text, the addresses of its links, and those of its pictures."""
    parts = [child for token in MarkdownIt().parse(markdown) for child in token.children or []]
    links, pictures = ([p.attrs[name] for p in parts if name in p.attrs] for name in ("href", "src"))
    return "\n".join(part.content for part in parts), links, pictures


def test_notes_carry_their_pictures_and_link_their_times(client, ntsc):
    response = client.get(f"/videos/{ntsc}/notes")
    text, links, pictures = rendered(response.text)
    memory = client.get(f"/videos/{ntsc}/memory").json()
    assert all(words in text for words in (NAME, WORDS, memory["summary"], memory["chapters"][0]["title"]))
    page = f"{str(client.base_url).rstrip('/')}/#/videos/{ntsc}?t="
    assert f"{page}4" in links and all(link.startswith(page) for link in links)
    jpegs = [base64.b64decode(picture.removeprefix("data:image/jpeg;base64,")) for picture in pictures]
    assert jpegs and all(Image.open(io.BytesIO(jpeg)).size == (320, 192) for jpeg in jpegs)
    assert unquote(response.headers["content-disposition"]).endswith("''Zoë's #1 [cut] & 50% notes.md")

    archive = client.get(f"/videos/{ntsc}/notes", params={"format": "zip", "media_folder": "."}).content
    with ZipFile(io.BytesIO(archive)) as files:
        _, links, pictures = rendered(files.read(files.namelist()[0]).decode())
        assert [files.read(picture) for picture in pictures] == jpegs
    assert f"{quote(NAME)}#t=4" in links


def test_sound_alone_has_notes_but_no_shots(client, sound):
    text, _, pictures = rendered(client.get(f"/videos/{sound}/notes").text)
    assert "Only sound." in text and not pictures
    assert client.get(f"/videos/{sound}/shots").status_code == 422


def test_an_unfinished_video_says_so(client, settings, pal):
    engine = open_database(settings.catalog_url)
    Catalog(engine).add("half", "0" * 64, "half.mp4", [Catalog(engine).get(pal).info], "")
    Catalog(engine).update("half", status="failed")
    engine.dispose()
    assert "Ingest has not finished" in client.get("/videos/half/notes").text
    assert refused(client.get("/videos/half/shots"), 409, "not all its shots")
    client.delete("/videos/half")


def test_the_shot_list(client, ntsc):
    rows = rows_of(shots(client, ntsc, "csv").content)
    assert [(int(r["start_frame"]), int(r["end_frame"]) - int(r["start_frame"])) for r in rows] == SHOTS
    assert [row["camera"] for row in rows] == ["static", "pan_right", "pan_right"]
    assert [row["text"] for row in rows] == [f"'{WORDS}", "", "Goodbye."]
    assert {(row["video_name"], row["frame_rate"]) for row in rows} == {(NAME, "29.97")}
    assert client.get(f"/videos/{ntsc}/shots").json()["shots"][0]["text"] == WORDS
    assert len(set(rendered(shots(client, ntsc, "md").text)[2])) == 3


@pytest.mark.parametrize("format", ADAPTERS)
def test_every_timeline_reads_back_frame_for_frame(client, pal, format):
    timeline = read(shots(client, pal, format), format, 25)
    assert [frames_of(track) for track in timeline.tracks] == [SHOTS]
    assert (timeline.name, timeline.duration()) == ("pal shots", otio.opentime.RationalTime(148, 25))
    assert {(clip.name, clip.media_reference.target_url) for clip in timeline.find_clips()} == {
        ("pal.mp4",) * 2
    }


@pytest.mark.parametrize("format", ["otio", "xml", "edl"])
def test_29_97_with_sound_and_the_files_own_timecode(client, ntsc, format):
    timeline = read(shots(client, ntsc, format), format, NTSC)
    assert [track.kind for track in timeline.tracks] == ["Video", "Audio"]
    assert all(frames_of(track) == [(HOUR + a, n) for a, n in SHOTS] for track in timeline.tracks)
    assert timeline.duration().rate == pytest.approx(NTSC, abs=1e-9)
    first = timeline.find_clips()[0]
    assert first.name == NAME
    if format != "edl":
        assert first.media_reference.target_url == quote(NAME)
        assert first.media_reference.available_range.duration.value == 148
        assert [marker.name for marker in first.markers] == [WORDS]


def test_fcpxml_at_29_97_is_exact(client, ntsc):
    response = shots(client, ntsc, "fcpxml")
    root = ElementTree.fromstring(response.content)
    assert {found.get("frameDuration") for found in root.iter("format")} == {"1001/30000s"}
    times = [
        tuple(Fraction(clip.get(name)[:-1]) * NTSC for name in ("offset", "start", "duration"))
        for clip in root.iter("asset-clip")
    ]
    assert times == [(a, HOUR + a, n) for a, n in SHOTS]
    # The library reads this rate as 29, so it can vouch for the times only to a frame.
    clips = read(response, "fcpxml").find_clips()
    assert [c.duration().to_seconds() for c in clips] == pytest.approx(
        [n / NTSC for _, n in SHOTS], abs=1 / 29
    )
    assert (clips[0].name, clips[0].markers[0].name) == (NAME, WORDS)


def test_an_edl_counts_as_its_source_does(client, folder, ntsc):
    plain = filmed(client, folder / "plain.mov", NTSC, 21, metadata={"timecode": "00:00:58:00"})
    response = export(client, "edl", (plain, 2.002, 3.003))
    assert "FCM: NON-DROP FRAME" in response.text and "00:01:00:00 00:01:01:00" in response.text
    assert frames_of(read(response, "edl", NTSC).tracks[0]) == [(1800, 30)]
    assert "FCM: DROP FRAME" in shots(client, ntsc, "edl").text


@pytest.mark.parametrize("format", ADAPTERS)
def test_a_rate_that_timecode_lacks_keeps_its_times(client, folder, format):
    slow = upload(client, colour_video(folder / "ten.mp4", ["blue"], shot_s=2)).json()["id"]
    (clip,) = read(export(client, format, (slow, 0.5, 1.5)), format, 30).find_clips()
    assert (clip.source_range.start_time.to_seconds(), clip.duration().to_seconds()) == (0.5, 1)


@pytest.mark.parametrize("format", ["otio", "xml", "fcpxml"])
def test_videos_of_several_rates_and_sound_alone_share_a_timeline(client, pal, ntsc, sound, format):
    spans = [(pal, 1, 2), (ntsc, 1, 3), (sound, 1, 2), (pal, 1, 2)]
    timeline = read(export(client, format, *spans), format)
    ranges = [(clip.name, clip.range_in_parent()) for clip in timeline.find_clips()]
    placed = {
        (name, round(r.start_time.to_seconds()), round(r.duration.to_seconds(), 1)) for name, r in ranges
    }
    assert placed == {("pal.mp4", 0, 1), (NAME, 1, 2), ("talk.m4a", 3, 1), ("pal.mp4", 4, 1)}


def test_an_edl_takes_sound_alone_but_not_two_rates(client, pal, ntsc, sound):
    timeline = read(export(client, "edl", (sound, 1, 2)), "edl", 25)
    assert [(track.kind, frames_of(track)) for track in timeline.tracks] == [("Audio", [(25, 25)])]
    assert refused(export(client, "edl", (pal, 1, 2), (ntsc, 1, 2)), 422, "25 and 29.97")


@pytest.mark.parametrize("format", ADAPTERS)
def test_text_adds_no_events_and_no_headers(client, pal, format):
    text = "a\r\n002  AX  V  C  00:00:00:00 00:00:01:00 00:00:01:00 00:00:02:00\u2028003 </name>\x1b\uffff"
    response = export(client, format, (pal, 1, 1), (pal, 5, 99), text=text, title=text)
    assert frames_of(read(response, format, 25).tracks[0]) == [(25, 1), (125, 23)]
    assert response.headers["content-disposition"].startswith("attachment; filename*=utf-8''a%20002")


@pytest.mark.parametrize(
    ("folder_name", "url"),
    [
        ("/Volumes/My Disk/", "file:///Volumes/My%20Disk/pal.mp4"),
        ("D:\\Films", "file:///D:/Films/pal.mp4"),
        ("..\\films", "../films/pal.mp4"),
    ],
)
def test_clips_point_into_the_media_folder(client, pal, folder_name, url):
    timeline = read(shots(client, pal, "otio", media_folder=folder_name), "otio")
    assert timeline.find_clips()[0].media_reference.target_url == url


def test_replies_are_taken_as_they_came(client, ntsc):
    found = client.post("/search", json={"query": "Goodbye", "video_id": ntsc}).json()
    rows = rows_of(client.post("/export", json=found).content)
    assert rows and [(float(r["start_s"]), float(r["score"]), r["source"]) for r in rows] == [
        (hit["start_s"], hit["score"], hit["source"]) for hit in found["hits"]
    ]
    reply = client.post("/ask", json={"question": "Who says goodbye?", "video_id": ntsc}).json()
    text, _, pictures = rendered(client.post("/export?format=md", json=reply).text)
    assert reply["answer"] in text and len(pictures) == len(reply["citations"]) > 0


def test_a_moments_picture_is_not_of_the_shot_before(client, ntsc):
    start_s = 47 / NTSC  # 1.568233, which a reply rounds into the first shot
    pictures = rendered(export(client, "md", (ntsc, round(float(start_s), 3), 2)).text)[2]
    assert pictures == rendered(shots(client, ntsc, "md").text)[2][1:2]


def test_a_second_camera_has_its_files_name_and_speech(client, folder):
    parts = [(make_clip(folder / f"{seed}.mp4", 1, seed=seed), {}) for seed in (31, 32)]
    video = upload(client, join(folder / "dash.mp4", *parts), subtitles=srt((0, 1, "Turn left."))).json()
    front, rear = video["cameras"]
    assert "Turn left." in client.get(f"/videos/{rear}/notes").text
    assert client.get(f"/videos/{rear}/shots").json()["shots"][0]["text"] == "Turn left."
    timeline = read(export(client, "otio", (front, 0, 1), (rear, 0, 1)), "otio")
    assert [clip.media_reference.target_url for clip in timeline.find_clips()] == ["dash.mp4"] * 2


def test_what_cannot_be_exported_names_its_cause(client, folder, pal):
    assert refused(export(client, "csv", ("nothing", 0, 1)), 404, "'nothing'")
    assert refused(export(client, "csv", (pal, 60, 61)), 422, "the video ends")
    assert refused(export(client, "csv", (pal, 2, 1)), 422, "greater than start_s")
    assert refused(export(client, "aaf", (pal, 1, 2)), 422, "'fcpxml'")
    assert refused(export(client, "otio"), 422, "no moments")
    assert refused(client.post("/export", json={"videos": []}), 422, "one of hits")
    assert export(client, "csv").text.count("\n") == 1
    twin = upload(client, colour_video(folder / "twin.mp4", ["green"], shot_s=1)).json()["id"]
    client.patch(f"/videos/{twin}", json={"name": "pal.mp4"})
    assert refused(export(client, "xml", (pal, 0, 1), (twin, 0, 1)), 422, "both named 'pal.mp4'")


@pytest.fixture
def run(client, settings, monkeypatch, tmp_path):
    monkeypatch.setattr("services.settings.load_settings", lambda: settings)
    monkeypatch.setattr("services.hosting.client.load_settings", lambda: settings)
    monkeypatch.chdir(tmp_path)
    return lambda *arguments, **options: CliRunner().invoke(app, arguments, catch_exceptions=False, **options)


def test_the_commands_write_what_the_routes_give(run, client, folder, ntsc, tmp_path):
    assert json.loads(run("shots", ntsc, "-o", "a.EDL", "--json").stdout) == {"path": "a.EDL"}
    assert (tmp_path / "a.EDL").read_bytes() == shots(client, ntsc, "edl").content
    assert run("shots", ntsc).stdout.splitlines()[2].split() == [
        "3",
        "0:03.6",
        "0:05.0",
        "pan_right",
        "Goodbye.",
    ]
    assert len(json.loads(run("shots", ntsc, "--json").stdout)["shots"]) == 3
    # This gateway is a temporary one, whose port would be dead by the time that a link is followed.
    assert (
        f"http://127.0.0.1:8000/#/videos/{ntsc}?t=4" in rendered(run("notes", str(folder / NAME)).stdout)[1]
    )

    found = run("search", "Goodbye", "--video", ntsc, "--json").stdout
    assert len(rows_of(run("export", input=found).stdout_bytes)) == len(json.loads(found)["hits"])
    (tmp_path / "found.json").write_text(found, "utf-16")  # as PowerShell redirects
    run("export", "found.json", "-o", "goodbyes.otio")
    assert otio.adapters.read_from_file("goodbyes.otio").name == "goodbyes"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["notes", "gone.mp4"], "there is no file"),
        (["notes", "abc", "-o", "a.edl"], ".md, .zip"),
        (["shots", "abc", "-o", "gone/a.csv"], "there is no folder"),
        (["shots", "abc", "--json", "--format", "csv"], "need --output"),
        (["export", "-o", "a.csv"], "not JSON"),
    ],
)
def test_bad_arguments_name_their_cause_and_write_nothing(run, tmp_path, arguments, cause):
    result = run(*arguments, input="0.83 a.mp4 0:01.0")
    assert (result.exit_code, cause in result.stderr, list(tmp_path.iterdir())) == (2, True, [])
