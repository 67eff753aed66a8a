"""The page in a real browser. One module, because a gateway is slow to start."""

import re

import av
import httpx2
import numpy as np
import pytest
from playwright.sync_api import expect

from tests.clips import make_clip, solid, tone, write_audio, write_video
from tests.fakes import COLOURS
from tests.gateway import colour_video, ended, srt, upload
from tests.services.web.browsing import (
    PICTURE,
    ask,
    colour_shown,
    open_video,
    position_s,
    script_reply,
    settle,
)

MARKUP = "<img src=x onerror=alert(1)>"
SHOTS = ["blue", "green", "yellow", "red", "blue", "green"]  # 4 s each


@pytest.fixture(scope="module")
def video(client, tmp_path_factory):
    clip = colour_video(tmp_path_factory.mktemp("clips") / "shots.mp4", SHOTS)
    return upload(client, clip, subtitles=srt((1, 3, "First line."), (9, 11, "Second line."))).json()


def test_upload_ask_and_watch_the_evidence(page, tmp_path):
    clip = colour_video(tmp_path / "walk.mp4", ["blue"] * 4 + ["red"] * 3 + ["green"] * 3, seed=1)
    page.goto("/")
    expect(page.get_by_text("Drop videos here")).to_be_visible()
    page.locator("input[type=file]").set_input_files(clip)
    page.locator(".card[data-status=ready]").get_by_role("link", name="walk.mp4").click()
    settle(page)
    expect(page.get_by_role("heading", name="Ask this video")).to_be_visible()
    reply = ask(page, "Where is the red wall?")
    expect(page.locator(".lane-search .evidence").first).to_be_visible()
    assert page.locator(".lane-search .probe").count() > 0

    citation = reply.locator(".moment").first
    start_s, end_s = map(float, re.search(r"t=(.*)&end=(.*)", citation.get_attribute("href")).groups())
    assert 0 < start_s < 28 and end_s > 16
    citation.click()
    page.get_by_role("button", name="Pause").click()
    assert start_s <= position_s(page) < end_s
    assert page.locator(PICTURE).evaluate("video => video.currentTime") == pytest.approx(
        position_s(page), abs=0.2
    )
    assert colour_shown(page) == ("blue" if position_s(page) < 16 else "red")

    with page.expect_download() as download:
        reply.get_by_role("link", name="Download the clip").first.click()
    with av.open(str(download.value.path())) as container:
        assert container.duration / av.time_base == pytest.approx(end_s - start_s, abs=0.2)


def test_a_follow_up_carries_earlier_turns_which_outlast_a_reload(page, video):
    open_video(page, video)
    first = ask(page, "Where is the red wall?").locator(".text").inner_text()
    page.reload()
    expect(page.locator(".question")).to_have_text(["Where is the red wall?"])
    with page.expect_request("**/ask") as request:
        expect(ask(page, "And what happens after that?")).to_have_class(re.compile("answer"))
    assert request.value.post_data_json["history"] == [
        {"question": "Where is the red wall?", "answer": first}
    ]
    page.get_by_role("button", name="Clear").click()
    page.reload()
    expect(page.get_by_text("What would you like to know?")).to_be_visible()


def test_doubtful_answers_differ_from_a_sure_one(page, video):
    open_video(page, video)
    looks = set()
    for fields, label in [
        ({}, "Found90% confidence"),
        ({"confidence": 0.3}, "Low confidence30% confidence"),
        ({"found": False}, "Not found"),
        ({"complete": False}, "FoundPartly searched90% confidence"),
    ]:
        script_reply(page, **fields)
        reply = ask(page, "Is it there?")
        expect(reply.locator(".verdict")).to_have_text(label)
        looks.add(reply.evaluate("card => getComputedStyle(card).border"))
    assert len(looks) == 3
    script_reply(page, found=False, choice="B")
    page.get_by_text("Options").click()
    page.get_by_label("Choices").fill("a cat\n\n a dog \n")
    expect(ask(page, "Which?").locator(".choice")).to_have_text("A guess, with no evidence: B. a dog")


def test_a_failed_question_shows_why_and_can_be_asked_again(page, video, endpoint, monkeypatch):
    open_video(page, video)
    monkeypatch.setattr(endpoint, "script", lambda _: httpx2.Response(401, json={"error": {"message": "no"}}))
    expect(ask(page, "Where is the yellow wall?")).to_have_attribute("role", "alert")
    monkeypatch.undo()
    page.get_by_role("button", name="Ask again").click()
    expect(page.locator(".verdict")).to_be_visible()
    expect(page.locator(".turn")).to_have_count(1)


def test_a_search_hit_plays_its_moment_and_stops_there(page, video):
    page.goto("/")
    page.get_by_role("searchbox").fill("yellow")
    page.keyboard.press("Enter")
    page.locator(".hit a").first.click()
    expect(page.get_by_role("button", name="Pause")).to_be_visible()
    expect(page.locator(".controls").get_by_role("button", name="Play")).to_be_visible()
    assert position_s(page) == pytest.approx(12, abs=1)
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("yellow")


def test_the_keyboard_the_timeline_and_the_transcript_share_one_clock(page, video):
    open_video(page, video)
    expect(page.locator(PICTURE)).to_have_attribute("src", re.compile("/source$"))
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".line[aria-current]")).to_contain_text("Second line.")
    assert colour_shown(page) == "yellow"
    page.get_by_text("First line.").click()
    assert position_s(page) == pytest.approx(1, abs=0.01)
    box = page.locator(".surface").bounding_box()
    page.mouse.click(box["x"] + box["width"] * 14 / 24, box["y"] + 30)
    assert colour_shown(page) == "red"
    page.keyboard.press("+")
    expect(page.locator(".timeline .range")).to_have_text("0:09–0:18")  # noqa: RUF001
    page.keyboard.press("q")
    page.keyboard.type("a jolly mask")
    expect(page.get_by_role("textbox", name="Question")).to_have_value("a jolly mask")
    assert position_s(page) == pytest.approx(14, abs=0.1)


def test_a_codec_that_browsers_lack_plays_through_in_pieces(page, client, tmp_path):
    frames = [frame for name in ("blue", "red", "green") for frame in solid(COLOURS[name], 6, (64, 48), 5)]
    video = upload(client, write_video(tmp_path / "old.avi", frames, fps=5, codec="mpeg4")).json()
    open_video(page, video, "?t=13")
    assert (position_s(page), colour_shown(page)) == (pytest.approx(13, abs=0.01), "green")
    page.get_by_label("Position").fill("0")
    assert colour_shown(page) == "blue"
    page.get_by_label("Position").fill("5")
    page.get_by_role("button", name="Play").click()
    expect(page.locator(".now")).to_have_text(re.compile("0:0[7-9]"))
    page.keyboard.press("k")
    expect(page.locator(PICTURE)).to_have_attribute("src", re.compile(r"clip\?start_s=6&"))
    assert colour_shown(page) == "red"


def test_a_file_whose_clock_starts_late_is_shown_on_our_clock(page, client, tmp_path):
    frames = solid(COLOURS["blue"], 2, (64, 48), 5) + solid(COLOURS["green"], 2, (64, 48), 5)
    clip = write_video(tmp_path / "late.mkv", frames, fps=5, times_s=10 + np.arange(20) / 5)
    open_video(page, upload(client, clip).json(), "?t=3")
    assert colour_shown(page) == "green"


def test_a_sound_file_plays(page, client, tmp_path):
    open_video(page, upload(client, write_audio(tmp_path / "call.m4a", tone(3))).json())
    page.get_by_role("button", name="Play").click()
    expect(page.locator(".now")).to_have_text(re.compile("0:0[1-3]"))
    expect(page.get_by_text("No speech was found")).to_be_visible()


def test_camera_moves_are_on_the_timeline_and_over_the_picture(page, client, tmp_path):
    open_video(page, upload(client, make_clip(tmp_path / "pan.mp4", pan=0.1)).json())
    expect(page.locator(".move")).to_have_text(["pan right"])
    page.get_by_label("Motion arrows").click()
    expect(page.locator(".arrows .badge")).to_have_text("Camera: pan right")
    turn = page.locator(".arrows .camera").first.get_attribute("transform")
    assert abs(float(re.search(r"rotate\((.*)\)", turn)[1])) < 10


def test_markup_in_names_subtitles_and_answers_stays_text(page, client, tmp_path):
    clip = colour_video(tmp_path / "markup.mp4", ["green"], seed=2)
    subtitles = b"WEBVTT\n\n00:00.000 --> 00:02.000\n&lt;img src=x onerror=alert(1)&gt;\n"
    files = {"file": (MARKUP, clip.read_bytes()), "subtitles": ("a.vtt", subtitles)}
    video = client.post("/videos?wait=true", files=files).json()
    page.goto("/")
    expect(page.locator(".card .name").first).to_have_text(MARKUP)
    open_video(page, video)
    expect(page.locator(".line")).to_contain_text(MARKUP)
    citation = {"video_id": video["id"], "video_name": MARKUP, "start_s": 0, "end_s": 2, "text": MARKUP}
    script_reply(page, answer=MARKUP, citations=[citation])
    expect(ask(page, MARKUP).locator(".text, .excerpt")).to_have_text([MARKUP, MARKUP])
    assert page.locator("img[src=x]").count() == 0


def test_dropped_files_are_paired_refused_or_deleted(page, client, tmp_path):
    files = {
        "talk.mp4": colour_video(tmp_path / "talk.mp4", ["blue"], seed=3).read_bytes(),
        "talk.en.srt": srt((0, 2, "Welcome.")),
        "notes.txt": b"Not a video.",
    }
    drop = """files => {
        const dataTransfer = new DataTransfer();
        for (const [name, bytes] of files) dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
        dispatchEvent(new DragEvent("drop", {dataTransfer}));
    }"""
    page.goto("/")
    page.locator(".library").evaluate(
        f"(_, files) => ({drop})(files)", [[n, list(b)] for n, b in files.items()]
    )
    expect(page.get_by_role("alert")).to_contain_text("notes.txt: The file")
    video = ended(client, client.get("/videos").json()["videos"][0]["id"])
    assert client.get(f"/videos/{video['id']}/transcript").json()["segments"][0]["text"] == "Welcome."
    for answer, status in [("Cancel", 200), ("Delete", 404)]:
        page.get_by_role("button", name="Delete talk.mp4").click()
        page.get_by_role("dialog").get_by_role("button", name=answer).click()
        expect(page.get_by_role("link", name="talk.mp4")).to_have_count(int(status == 200))
        assert client.get(f"/videos/{video['id']}").status_code == status
    page.goto(f"/#/videos/{video['id']}")
    expect(page.get_by_text("This video cannot be opened")).to_be_visible()


def test_a_failed_ingest_offers_a_retry_and_a_download_shows_its_progress(page, client, video):
    failed = video | {"status": "failed", "error": "The disk was full."}
    model = {"model": "a/b", "state": "downloading", "progress": 0.4, "error": None}
    page.route("**/videos?limit=*", lambda route: route.fulfill(json={"videos": [failed]}))
    page.route("**/models", lambda route: route.fulfill(json={"models": [model]}))
    page.goto("/")
    expect(page.locator("#banners")).to_contain_text(re.compile("Downloading a/b.*40%"))
    expect(page.get_by_role("alert")).to_contain_text("The disk was full.")
    with page.expect_response(f"**/videos/{video['id']}/retry") as response:
        page.get_by_role("button", name="Retry").click()
    assert response.value.ok
    ended(client, video["id"])


def test_a_waiting_video_says_why_and_still_takes_questions(page, video):
    held = {"status": "queued", "stage": "waiting", "waiting": "It is down.", "collections": ["a", "b"]}
    page.route(f"**/videos/{video['id']}", lambda route: route.fulfill(json=video | held))
    open_video(page, video)
    expect(page.get_by_text("goes on by itself. It is down.")).to_be_visible()
    expect(page.locator(".heading")).to_contain_text("a · b")
    expect(ask(page, "Where is the red wall?")).to_contain_text("Found")


def test_the_key_is_asked_for_until_it_is_right(stranger, key, video):
    stranger.goto("/")
    stranger.get_by_label("API key").fill("wrong")
    stranger.keyboard.press("Enter")
    expect(stranger.get_by_role("alert")).to_contain_text("refused")
    stranger.get_by_label("API key").fill(key)
    stranger.keyboard.press("Enter")
    stranger.get_by_role("link", name="shots.mp4").click()
    assert colour_shown(stranger) == "blue"
    status = f"async () => (await fetch('videos/{video['id']}/thumbnail')).status"
    assert stranger.evaluate(status) == 200
    stranger.get_by_role("button", name="Forget key").click()
    expect(stranger.get_by_label("API key")).to_be_visible()
    assert stranger.evaluate(status) == 401 and stranger.context.cookies() == []


def test_a_phone_needs_no_sideways_scrolling(page, video):
    page.set_viewport_size({"width": 340, "height": 700})
    open_video(page, video)
    ask(page, "Where is the red wall? " + "x" * 200)
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    page.get_by_role("link", name="Library").click()
    expect(page.locator(".card").first).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 340


def test_the_api_page_runs_its_examples(page, video, tmp_path):
    page.goto("/docs")
    for name in ("get_video_videos__video_id__get", "add_video_videos_post"):
        call = page.locator(f"#operations-videos-{name}")
        call.locator(".opblock-summary-control").click()
        if name.endswith("post"):
            call.locator("input[type=file]").first.set_input_files(colour_video(tmp_path / "a.mp4", ["blue"]))
        call.get_by_role("button", name="Execute").click()
        expect(call.locator(".live-responses-table tbody .response-col_status")).to_have_text("200")
    expect(call.locator(".live-responses-table")).to_contain_text('"collection": null')


PAIR = """async (names) => {
    const { addFiles, uploadList } = await import(document.querySelector("script[type=module]").src
        .replace(/[^/]*$/, "uploads.js"));
    const sent = {};
    XMLHttpRequest.prototype.send = function (form) {
        sent[form.get("file").name] = form.get("subtitles")?.name ?? null;
        this.dispatchEvent(new Event("error"));
    };
    addFiles(names.map((name) => new File(["x"], name)));
    while (uploadList.querySelector(".upload")) await new Promise(requestAnimationFrame);
    return sent;
}"""


def test_the_subtitles_named_after_a_video_go_with_it(page):
    page.goto("/")
    for subtitles, expected in [
        (["other.srt", "talk.de.srt", "Talk.sbv"], {"talk.mp4": "Talk.sbv"}),
        (["other.srt", "talk.de.srt", "talk.en.vtt"], {"talk.mp4": "talk.en.vtt"}),
        (["captions.sbv"], {"talk.mp4": "captions.sbv"}),
        (["talk.en.forced.srt"], {"talk.mp4": None}),
        (["other.srt", "talk.2.en.srt"], {"talk.mp4": None, "talk.2.mp4": "talk.2.en.srt"}),
        (["talk.mp4.srt"], {"talk.mkv": None, "talk.mp4": "talk.mp4.srt"}),
    ]:
        assert page.evaluate(PAIR, [*subtitles, *expected]) == expected
