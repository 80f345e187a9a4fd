import itertools

import pytest

import cloakctl
from cloakctl.logins.vault.store import Vault
from registry.home import Home
from registry.profiles import Profile
from tests.support.vault import PASSWORD, SEED, USERNAME

_numbers = itertools.count(1)


@pytest.fixture
def secrets_in_env(monkeypatch):
    monkeypatch.setenv("TEST_PASSWORD", PASSWORD)
    monkeypatch.setenv("TEST_SEED", SEED)


@pytest.fixture
def add_entry(page, site, secrets_in_env):
    """Store a login for `site` in the vault of `page`, and return its name."""
    names = []

    def add(name=None, **given):
        names.append(name or f"shop{next(_numbers)}")
        password = {} if "password_command" in given else {"password_env": "TEST_PASSWORD"}
        page.vault("set", names[-1], **{"origin": [site.origin], "username": USERNAME, **password, **given})
        return names[-1]

    yield add
    for name in names:
        page.vault("rm", name)


@pytest.fixture
def closed(home, secrets_in_env):
    """A profile named `work` that has never been opened."""
    cloakctl.Client(home=home).profiles_create("work")
    return cloakctl.Profile("work", home=home)


@pytest.fixture
def stored(closed, home):
    """Its vault from the inside, since no verb reads a password."""
    return Vault(Profile(Home(home), "work"))
