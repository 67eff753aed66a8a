"""Milliseconds from navigation until a video's page is usable, five times, with an empty browser cache.

python -m benchmarks.services.page_load URL VIDEO_ID [KEY]
"""

import shutil
import sys

from playwright.sync_api import sync_playwright

from services.hosting.ownership import Address

WATCH = """window.seen = {};
const watch = () => {
    const parts = {
        question_box: document.querySelector(".composer"),
        first_frame: document.querySelector("video")?.readyState > 1,
        thumbnails: document.querySelector(".lane-pictures img")?.naturalWidth,
        tracks_and_text: document.querySelector(".line"),
    };
    for (const [name, there] of Object.entries(parts)) {
        if (there) seen[name] ??= Math.round(performance.now());
    }
    if (Object.keys(seen).length < 4) requestAnimationFrame(watch);
    else document.title = "loaded";
};
watch();"""
FLAGS = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
PATIENCE_S = 60


def load_ms(address: Address, video_id: str, time_s: float) -> dict[str, int]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.add_init_script(f"sessionStorage.setItem('gopzoom.key', {address.api_key or ''!r}); {WATCH}")
        page.goto(f"{address.url}/#/videos/{video_id}?t={time_s}")
        for _ in range(4 * PATIENCE_S):
            if page.title() == "loaded":
                return page.evaluate("seen")
            page.wait_for_timeout(250)
        raise TimeoutError(f"After {PATIENCE_S} s the page showed only {page.evaluate('seen')}.")


if __name__ == "__main__":
    url, video_id, *key = sys.argv[1:]
    for _ in range(5):
        print(load_ms(Address(url, "".join(key)), video_id, 5000))
