"""Chromium on a real gateway with fake models."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.fakes import ScriptedEndpoint, fake_models
from tests.gateway import gateway, settings_for

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PATIENCE_MS = 120_000


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not path:
        pytest.skip("there is no Chromium on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture(scope="module")
def endpoint():
    return ScriptedEndpoint()


@pytest.fixture(scope="module")
def client(browser, endpoint, tmp_path_factory):
    with gateway(settings_for(tmp_path_factory.mktemp("data")), fake_models(endpoint)) as client:
        yield client


@pytest.fixture(scope="module")
def key(client):
    return client.headers["authorization"].removeprefix("Bearer ")


@pytest.fixture
def stranger(browser, client):
    """A page without the key. A script error, a policy breach or a foreign request fails the test."""
    context = browser.new_context(base_url=str(client.base_url), reduced_motion="reduce")
    context.set_default_timeout(PATIENCE_MS)
    page, faults = context.new_page(), []
    ours = (str(client.base_url), "data:", "blob:")
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("console", lambda message: "Security Policy" in message.text and faults.append(message.text))
    page.on("request", lambda request: request.url.startswith(ours) or faults.append(request.url))
    yield page
    context.close()
    assert faults == []


@pytest.fixture
def page(stranger, key):
    stranger.add_init_script(f"sessionStorage.setItem('gopzoom.key', {key!r})")
    return stranger
