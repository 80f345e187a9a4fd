import contextlib

import pytest

import cloakctl
from tests.support.sign_in_site import PASSWORD, USERNAME, SignInSite


@pytest.fixture
def serve():
    """Start a site from a file in `forms/`, or from such a file's text."""
    with contextlib.ExitStack() as sites:
        yield lambda source: sites.enter_context(
            contextlib.closing(SignInSite.from_file(source) if source.endswith(".html") else SignInSite(source))
        )


@pytest.fixture
def store(monkeypatch):
    """Give a profile an entry for a site, until the test ends. Returns its name."""
    stored = {}

    def add(profile, site, password=PASSWORD, name=None, **flags):
        monkeypatch.setenv("SITE_PASSWORD", password)
        monkeypatch.setenv("SITE_SEED", site.seed)
        name = name or f"site{site.port}"
        usual = {"origin": [site.entry_origin], "username": USERNAME, "totp_env": "SITE_SEED"}
        profile.vault("set", name, password_env="SITE_PASSWORD", **usual | flags)
        stored[name] = profile
        return name

    yield add
    for name, profile in stored.items():
        profile.vault("rm", name)


@pytest.fixture
def profile(shared_home):
    return cloakctl.Profile("shared", home=shared_home)
