import pytest

import cloakctl
from tests.support.workflows import source


@pytest.fixture
def client(home):
    return cloakctl.Client(home=home)


@pytest.fixture
def save(client):
    return lambda name, body, **meta: client.wf_save(name, code=source(body, **meta))


@pytest.fixture
def shared(page, shared_home):
    """A client in the home of `page`."""
    return cloakctl.Client(home=shared_home)


@pytest.fixture
def in_page(shared):
    """Run a workflow's body in the tab of `page`, and return its outputs."""

    def run(body, **given):
        shared.wf_save("trial", code=source(body, inputs=dict.fromkeys(given, "json")))
        report = shared.wf_run("trial", profile="shared", input=given)
        assert report["ok"], report
        return report["outputs"]

    return run
