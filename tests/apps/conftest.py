"""Each test gets its own run of an app. All but the two on Django need `tests/run --apps`."""

import pytest

from tests.support import apps

NEED_THE_FLAG = {"gitea", "jupyterlab", "nicegui", "node_red"}


def pytest_collection_modifyitems(config, items):
    for item in items:
        if NEED_THE_FLAG & set(item.fixturenames):
            item.add_marker(pytest.mark.timeout(900), append=True)  # The first use installs the app.
            if not config.getoption("--apps"):
                item.add_marker(pytest.mark.skip(reason="needs --apps"))


def running(name):
    @pytest.fixture(name=name)
    def fixture():
        with apps.ALL[name].start() as app:
            yield app

    return fixture


django_admin, gitea, jupyterlab, node_red = map(running, ("django_admin", "gitea", "jupyterlab", "node_red"))
allauth, nicegui = running("allauth"), running("nicegui")
