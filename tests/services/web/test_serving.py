import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from services import web


@pytest.fixture(scope="module")
def site():
    app = FastAPI(docs_url=None)
    web.install(app)
    return TestClient(app)


@pytest.mark.parametrize("path", ["/", "/docs"])
def test_pages_allow_no_other_host_and_no_inline_code(site, path):
    rules = [rule.split() for rule in site.get(path).headers["content-security-policy"].split(";")]
    assert ["default-src", "'none'"] in rules
    assert {source for _, *sources in rules for source in sources} <= {
        "'none'",
        "'self'",
        "'script'",
        "data:",
        "blob:",
    }


@pytest.mark.parametrize("name", ["main.js", "swagger/swagger-ui-bundle.js"])
def test_scripts_are_served_as_scripts_and_revalidated(site, name):
    response = site.get(f"/static/{name}")
    assert response.headers["content-type"].startswith("text/javascript")
    assert response.headers["cache-control"] == "no-cache"
    assert site.get(f"/static/{name}", headers={"If-None-Match": response.headers["etag"]}).status_code == 304
