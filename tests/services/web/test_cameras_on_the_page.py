from playwright.sync_api import expect

from tests.gateway import colour_video, upload
from tests.motion.streams import join
from tests.services.web.browsing import ask, colour_shown, open_video


def test_a_citation_plays_the_camera_that_shows_it(page, client, tmp_path):
    parts = [
        (colour_video(tmp_path / f"{seed}.mp4", [c], seed=seed), {}) for seed, c in enumerate(["red", "blue"])
    ]
    open_video(page, upload(client, join(tmp_path / "drive.mp4", *parts)).json())
    ask(page, "is there a blue wall").locator("a.moment").first.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("drive.mp4 (camera 2)")
    assert (colour_shown(page), page.locator(".turn").count()) == ("blue", 1)
    page.get_by_role("link", name="Camera 1").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("drive.mp4")
    assert colour_shown(page) == "red"
