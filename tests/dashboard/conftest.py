import contextlib

import pytest

import cloakctl
from tests.conftest import checked_home
from tests.support.dashboard import Operator, running_dashboard
from tests.support.person import DESKTOP, own_browser
from tests.support.shell import Shell
from tests.support.sign_in_site import SignInSite


@pytest.fixture(scope="module")
def operators_browser():
    with own_browser() as browser:
        yield browser


@pytest.fixture
def visit(operators_browser):
    """The test fails if the page threw, or broke its own CSP."""
    operators = []

    def open_link(dashboard, device=DESKTOP):
        operators.append(Operator(operators_browser, dashboard.url, device))
        return operators[-1]

    yield open_link
    for operator in operators:
        operator.context.close()
    assert not [problem for operator in operators for problem in operator.problems]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A home and its dashboard, which a module's tests share."""
    folder = tmp_path_factory.mktemp("dashboard")
    with checked_home(folder / "home") as home, running_dashboard(shell := Shell(home, folder)) as dashboard:
        dashboard.cli, dashboard.client = shell, cloakctl.Client(home=home)
        dashboard.open = lambda name, **flags: cloakctl.open(
            name, home=home, create=True, allow_localhost=True, **flags
        )
        yield dashboard


@pytest.fixture
def members():
    with contextlib.closing(SignInSite.from_file("01-plain-en.html")) as made:
        yield made
