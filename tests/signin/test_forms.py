"""Sign-in forms in many styles and languages. The truth is what each site was sent, and what was typed where."""

import pytest

from tests.support.marks import needs_apps
from tests.support.sign_in_site import FORMS, PASSWORD

EVERY_RUN = ("03", "04", "07", "09", "10", "13", "28")


def cases():
    for path in sorted(FORMS.glob("*.html")):
        yield pytest.param(path.name, marks=() if path.name.startswith(EVERY_RUN) else needs_apps)


@pytest.mark.parametrize("name", list(cases()))
def test_it_signs_in_with_each_secret_in_its_own_field(profile, serve, store, name):
    site = serve(name)
    store(profile, site)
    tabs = profile.tabs("list")["tabs"]
    try:
        result = profile.login(url=site.url)
    finally:
        assert site.misplaced() == []

    assert result["signedIn"] and len(site.sessions) == 1
    assert site.sent["password"] == [PASSWORD]
    assert site.remembered == any("remember" in page.settings for page in site.pages.values())
    assert profile.tabs("list")["tabs"] == tabs
