import contextlib

import pytest

import cloakctl


@pytest.fixture
def client(page, shared_home):
    made = cloakctl.Client(home=shared_home)
    yield made
    with contextlib.suppress(cloakctl.NotFound):
        made.skill_stop(discard=True)
    for skill in made.skill_list()["skills"]:
        made.skill_rm(skill["name"])


@pytest.fixture
def record(client):
    """The verbs that are run inside the block become the skill `task`. It yields what `skill stop` then says."""

    @contextlib.contextmanager
    def recording():
        client.skill_record("task", profile="shared")
        stopped = {}
        yield stopped
        stopped |= client.skill_stop()

    return recording
