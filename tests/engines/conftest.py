"""Each test that asks for `build`, `browser` or `load` runs once on every engine."""

import contextlib

import pytest

import cloakctl
from tests.conftest import checked_home
from tests.support.engines import LABELS, build_named


@pytest.fixture(scope="module", params=LABELS)
def build(request, tmp_path_factory):
    return build_named(request.param, tmp_path_factory.mktemp("build"))


@pytest.fixture(scope="module")
def home_of_browser(build, tmp_path_factory):
    with checked_home(tmp_path_factory.mktemp("engine") / "home") as home:
        yield home


@pytest.fixture(scope="module")
def running(build, home_of_browser):
    return build.open(home_of_browser)


@pytest.fixture
def browser(running):
    """One browser for a whole module, left as it was found: one tab, and no dialog."""
    first = running.tabs("list")["tabs"][0]["id"]
    yield running
    for tab in running.tabs("list")["tabs"]:
        if tab["id"] != first:
            running.tabs("close", tab["id"])
    running.tabs("activate", first)
    with contextlib.suppress(cloakctl.NotFound, cloakctl.Unsupported):
        running.dialog("dismiss")


@pytest.fixture
def load(browser, site):
    def show(body):
        browser.navigate(site.page(f"<script>notes = []; note = (x) => notes.push(x)</script>{body}"))
        return browser

    return show


@pytest.fixture
def needs(build):
    """The block passes on an engine that has the ability. On any other it must be refused, naming one that has."""

    @contextlib.contextmanager
    def block(ability):
        if build.can(ability):
            yield
            return
        with pytest.raises(cloakctl.Unsupported) as caught:
            yield
        assert caught.value.details["ability"] == ability
        named = caught.value.hint.partition("--engine ")[2].partition("`")[0]
        assert type(build)("", named).can(ability)

    return block
