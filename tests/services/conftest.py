"""One gateway with fake models, for each module that asks for it."""

import pytest

from tests.fakes import ScriptedEndpoint, fake_models
from tests.gateway import gateway, settings_for


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    return settings_for(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="module")
def endpoint():
    return ScriptedEndpoint()


@pytest.fixture(scope="module")
def models(endpoint):
    return fake_models(endpoint)


@pytest.fixture(scope="module")
def client(settings, models):
    with gateway(settings, models) as client:
        yield client
