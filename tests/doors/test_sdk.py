import pickle

import pytest

import cloakctl


def test_leaving_the_block_leaves_the_browser(home, site):
    with cloakctl.open("work", home=home, create=True, allow_localhost=True) as profile:
        assert profile.navigate(site.page("", title="Hello"))["title"] == "Hello"
    assert cloakctl.Profile("work", home=home).exec("document.title")["value"] == "Hello"
    assert [found["live"] for found in cloakctl.Client(home=home).profiles_list()["profiles"]] == [True]


def test_errors_arrive_as_their_own_classes(page):
    with pytest.raises(cloakctl.ScriptError) as caught:
        page.exec("nothing.here")
    assert (caught.value.code, caught.value.message) == ("script_error", "ReferenceError: nothing is not defined")
    assert pickle.loads(pickle.dumps(caught.value)).document() == caught.value.document()


@pytest.mark.parametrize("arguments", [{"depth": "2"}, {"depth": True}, {"depth": 0}, {"mode": "html"}, {"tab": 1}])
def test_a_bad_argument_names_its_field(page, arguments):
    with pytest.raises(cloakctl.Usage) as caught:
        page.snapshot(**arguments)
    assert [caught.value.details["field"]] == list(arguments)


def test_a_star_import_gives_the_sdk():
    names = {}
    exec("from cloakctl import *", names)
    errors = {kind.__name__ for kind in cloakctl.CloakError.by_code.values()}
    assert names.keys() - {"__builtins__"} == {"open", "Profile", "Client", "Command", *errors} <= set(dir(cloakctl))


def test_an_errors_remedy_can_be_run(home):
    profile = cloakctl.Profile("work", home=home)
    with pytest.raises(cloakctl.NoProfile) as caught:
        profile.snapshot()
    assert caught.value.remedy == (cloakctl.Command("open", {"profile": "work", "create": True}),)
    assert caught.value.__notes__ == ["Try: cloakctl.Profile('work').open(create=True)"]
