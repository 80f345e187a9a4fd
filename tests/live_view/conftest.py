import contextlib

import pytest

from tests.support.person import DESKTOP, Person, Tunnel, own_browser


@pytest.fixture(scope="module")
def persons_browser():
    with own_browser() as browser:
        yield browser


@pytest.fixture
def visit(persons_browser):
    """Open a link as a person. The test fails if the view's script threw."""
    people = []

    def open_link(profile, url, device=DESKTOP, **options):
        people.append(Person(persons_browser, profile, url, device, **options))
        return people[-1]

    yield open_link
    for person in people:
        person.context.close()
    assert not [problem for person in people for problem in person.problems]


@pytest.fixture
def page(page):
    yield page
    page.handoff(done=True)
    page.handoff(done=True, watch=True)


@pytest.fixture
def hand_over(show, visit):
    """Load some HTML in `page`, and give it to a person."""

    def begin(body, device=DESKTOP, **options):
        profile = show(body)
        return visit(profile, profile.handoff()["url"], device, **options)

    return begin


@pytest.fixture
def tunnel():
    with contextlib.closing(Tunnel()) as made:
        yield made
