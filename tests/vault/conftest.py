import itertools

import pytest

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

    def add(**given):
        names.append(f"shop{next(_numbers)}")
        password = {} if "password_command" in given else {"password_env": "TEST_PASSWORD"}
        page.vault("set", names[-1], **{"origin": [site.origin], "username": USERNAME, **password, **given})
        return names[-1]

    yield add
    for name in names:
        page.vault("rm", name)
