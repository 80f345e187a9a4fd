"""A login goes in, is validated and comes out again on each engine."""

import json

import pytest

from tests.support.engines import LABELS, build_named
from tests.support.site import redirect


@pytest.mark.parametrize("label", [label for label in LABELS if label != "chromium"])
def test_a_login_goes_in_and_out(label, home, site, tmp_path):
    work = build_named(label, tmp_path).open(home)
    sid = {"name": "sid", "value": "grace", "domain": "127.0.0.1", "httpOnly": True}
    cookies = [sid, {**sid, "name": "wide", "domain": ".shop.test"}, {**sid, "name": "huge", "value": "x" * 9000}]
    origins = [{"origin": site.origin, "localStorage": [{"name": "token", "value": "t1"}]}]
    (tmp_path / "in.json").write_text(json.dumps({"cookies": cookies, "origins": origins}))
    done = work.import_(f"file:{tmp_path / 'in.json'}")
    assert (done["imported"], done["skipped"], done["storageItems"]) == (2, {"rejected": 1}, 1)
    assert work.validate(url=f"{site.origin}/whoami", expect_text="user=grace", save=True)["verdict"] == "logged_in"

    work.navigate(f"{site.origin}/whoami")
    work.storage("local", "set", "draft", "d1")
    assert work.cookies("clear", domain="shop.test")["cleared"] == 1
    work.state("save", str(tmp_path / "out.json"))
    saved = json.loads((tmp_path / "out.json").read_text())
    assert [{key: cookie[key] for key in sid} for cookie in saved["cookies"]] == [sid]
    assert {item["name"]: item["value"] for item in saved["origins"][0]["localStorage"]} == {
        "token": "t1",
        "draft": "d1",
    }

    work.navigate("about:blank")
    site.route("/whoami", redirect("/logout"))
    assert work.validate(expect_cookie="sid")["verdict"] == "burn_signature"
