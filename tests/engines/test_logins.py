"""A tab's sessionStorage, and many origins, on the engines that report no changes."""

import json

import pytest

from tests.support.engines import build_named
from tests.support.processes import kill, tree

FIRST_SCRIPT = "<script>seen = [localStorage.getItem('of'), sessionStorage.getItem('token')]</script>"


@pytest.mark.timeout(600)
@pytest.mark.parametrize("label", ["lightpanda", "firefox"])
def test_a_tab_and_any_of_many_origins_are_restored_before_the_first_script(label, home, site, tmp_path):
    work = build_named(label, tmp_path).open(home, timeout=120)
    origins = [f"http://o{number}.localhost:{site.port}" for number in range(7)] + [site.origin]
    state = {"origins": [{"origin": each, "localStorage": [{"name": "of", "value": each}]} for each in origins]}
    (tmp_path / "state.json").write_text(json.dumps(state))
    assert work.state("load", str(tmp_path / "state.json"), timeout=120)["storageItems"] == len(origins)
    work.navigate(site.page(FIRST_SCRIPT), timeout=120)
    assert work.exec("sessionStorage.setItem('token', 't'); seen")["value"] == [site.origin, None]
    kill(*(process.pid for process in tree(work.status()["pid"])))
    assert work.exec("seen", timeout=120)["value"] == [site.origin, "t"]
