"""Real keepers, real browsers and loopback pages. Every home is checked for leftover processes and logged bugs."""

import contextlib
import functools
import os
import signal

import pytest
from hypothesis import settings

import cloakctl
from tests.support.display import virtual_display
from tests.support.processes import assert_none_left
from tests.support.shell import Shell
from tests.support.site import Site

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
for _name in [name for name in os.environ if name.startswith("CLOAKCTL_")]:
    del os.environ[_name]
# With these, `setup` would find the developer's own agents whatever HOME is.
for _name in (
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "GEMINI_CLI_HOME",
    "XDG_CONFIG_HOME",
    "PI_CODING_AGENT_DIR",
    "PI_CONFIG_DIR",
    "HERMES_HOME",
):
    os.environ.pop(_name, None)
# A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


# These are about what is built on a browser, so they use the one that starts in a third of the time.
ON_THE_HEADLESS_SHELL = (
    "agents",
    "dashboard",
    "fleet",
    "live_view",
    "server",
    "signin",
    "skills",
    "unattended",
    "workflows",
    "test_aio.py",
    "test_backup.py",
    "test_batch.py",
    "test_cli.py",
    "test_docs.py",
    "test_import.py",
    "test_launchers.py",
    "test_released_surface.py",
    "test_secrets.py",
    "test_state.py",
    "test_validate.py",
    "vault",
)


def pytest_addoption(parser):
    parser.addoption(
        "--apps", action="store_true", help="also install and test JupyterLab, Gitea, Node-RED and NiceGUI"
    )


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    os.environ.pop("CLOAKCTL_BROWSER", None)
    if item.path.name in ON_THE_HEADLESS_SHELL or item.path.parent.name in ON_THE_HEADLESS_SHELL:
        os.environ["CLOAKCTL_BROWSER"] = "chromium-headless-shell"


@pytest.fixture(scope="session", autouse=True)
def vault_key(tmp_path_factory):
    """Where the vault's key is made, instead of in the developer's own folder. Shared keepers outlive a test."""
    path = tmp_path_factory.mktemp("key") / "key"
    os.environ["CLOAKCTL_KEY_FILE"] = str(path)
    return path


@contextlib.contextmanager
def checked_home(path):
    try:
        yield path
    finally:
        try:
            cloakctl.Client(home=path).close(all=True, force=True)
        finally:
            assert_none_left(path)
    for log in path.glob("profiles/*/keeper.log"):
        assert "Traceback" not in log.read_text(), log.read_text()


@pytest.fixture
def site():
    with contextlib.closing(Site()) as made:
        yield made


@pytest.fixture
def home(tmp_path):
    """An empty home of this test's own, for tests that open, kill or close."""
    with checked_home(tmp_path / "home") as path:
        yield path


@pytest.fixture
def cli(home, tmp_path):
    return Shell(home, tmp_path)


@pytest.fixture
def work(home):
    """A new, open profile named `work` in this test's own home."""
    return cloakctl.open("work", home=home, create=True, allow_localhost=True)


@pytest.fixture(scope="session")
def shared_home_on(tmp_path_factory):
    @functools.cache
    def open_once(browser):
        path = homes.enter_context(checked_home(tmp_path_factory.mktemp("shared") / "home"))
        cloakctl.open("shared", home=path, create=True, allow_localhost=True, browser=browser)
        return path

    with contextlib.ExitStack() as homes:
        yield open_once


@pytest.fixture(scope="module")
def shared_home(shared_home_on):
    return shared_home_on(os.environ.get("CLOAKCTL_BROWSER"))


@pytest.fixture
def page(shared_home):
    """A new tab in a browser that many tests share, which is much quicker than `work`. Cookies are shared too."""
    profile = cloakctl.Profile("shared", home=shared_home)
    before = {tab["id"] for tab in profile.tabs("list")["tabs"]}
    profile.tabs("new")
    yield profile
    for tab in profile.tabs("list")["tabs"]:
        if tab["id"] not in before:
            with contextlib.suppress(cloakctl.NotFound):
                profile.tabs("close", tab["id"], take_over=True)
    (shared_home / "profiles/shared/sign-in.json").unlink(missing_ok=True)  # A later test's site may get the same port.


@pytest.fixture
def page_cli(page, shared_home, tmp_path):
    """The CLI, in the home of `page`, whose profile is named `shared`."""
    return Shell(shared_home, tmp_path)


@pytest.fixture
def show(page, site):
    """Load some HTML in `page`. Its scripts can call `note(x)`, and `page.exec("notes")` reads what they noted."""

    def load(body, **options):
        page.navigate(site.page(f"<script>notes = []; note = (x) => notes.push(x)</script>{body}", **options))
        return page

    return load


@pytest.fixture
def display(monkeypatch):
    """Ask for it before `home`, so that it outlives the browsers."""
    with virtual_display() as name:
        monkeypatch.setenv("DISPLAY", name)
        yield name
