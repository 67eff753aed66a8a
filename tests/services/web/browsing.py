"""What a person does on the page, and what they see."""

import base64
import json

from playwright.sync_api import expect

from tests.fakes import colour_of

PICTURE = "video:not([hidden])"
SNAPSHOT = """video => {
    const canvas = Object.assign(document.createElement("canvas"), {width: 32, height: 32});
    canvas.getContext("2d").drawImage(video, 0, 0, 32, 32);
    return canvas.toDataURL("image/jpeg");
}"""


def open_video(page, video, query=""):
    page.goto(f"/#/videos/{video['id']}{query}")
    expect(page.get_by_role("heading", level=1)).to_have_text(video["name"])
    settle(page)


def settle(page):
    expect(page.locator(".screen > .spinner")).to_be_hidden()


def ask(page, question):
    """The card of the reply, or the notice that stands in its place."""
    turns = page.locator(".turn").count()
    page.get_by_role("textbox", name="Question").fill(question)
    page.keyboard.press("Enter")
    reply = page.locator(".turn").nth(turns).locator(".answer:not(.pending), .notice")
    expect(reply).to_be_visible()
    return reply


def position_s(page):
    return float(page.get_by_label("Position").input_value())


def colour_shown(page):
    settle(page)
    return colour_of(base64.b64decode(page.locator(PICTURE).evaluate(SNAPSHOT).partition(",")[2]))


def script_reply(page, **fields):
    """Makes `/ask` give a reply that the fake models cannot be steered to."""
    usage = {"frames": 1, "model_calls": 1, "seconds": 1}
    reply = {"answer": "Yes.", "choice": None, "found": True, "complete": True, "confidence": 0.9}
    reply |= {"citations": [], "usage": usage, "trace": []} | fields
    body = f": ping\n\nevent: answer\ndata: {json.dumps(reply)}\n\n"
    page.route("**/ask", lambda route: route.fulfill(content_type="text/event-stream", body=body))
