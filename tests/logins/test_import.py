"""`import` from files, into a real browser."""

import json
import time

import pytest

import cloakctl
from cloakctl.client.dispatch import dispatch
from cloakctl.contract.gates import Gate, Gates
from cloakctl.contract.request import Caller, Request
from registry.home import Home
from tests.support.processes import kill

TOMORROW = int(time.time()) + 86400
PLAIN = {"path": "/", "expires": -1, "httpOnly": False, "secure": False}
PARTITION = {"topLevelSite": "https://top.test", "hasCrossSiteAncestor": True}
JAR = [
    {**PLAIN, "name": "wide", "domain": ".shop.test", "expires": TOMORROW, "httpOnly": True, "sameSite": "Lax"},
    {**PLAIN, "name": "__Host-id", "domain": "shop.test", "secure": True, "sameSite": "Strict"},
    {**PLAIN, "name": "narrow", "domain": "shop.test"},
    {**PLAIN, "name": "chip", "domain": "shop.test", "path": "/w", "secure": True, "partitionKey": PARTITION},
    {**PLAIN, "name": "__Secure-id", "domain": "www.shop.test", "secure": True, "sameSite": "None"},
]
JAR = [{**cookie, "value": f"hush-{number}"} for number, cookie in enumerate(JAR)]


def export(folder, rows):
    (folder / "export.json").write_text(json.dumps(rows))
    return f"file:{folder / 'export.json'}"


def test_every_attribute_survives_the_import_and_a_crash(cli, home, site, tmp_path):
    # The site stands in as the proxy, and so answers for every name.
    work = cloakctl.open("work", home=home, create=True, proxy=site.origin)
    done = cli.ok("import", "work", export(tmp_path, JAR))
    assert (done["extracted"], done["imported"], done["skipped"]) == (5, 5, {})
    assert done["domains"] == ["shop.test", "www.shop.test"]
    status = work.status()
    assert done["jarFingerprint"] == status["jarFingerprint"]
    kill(status["pid"], status["browserPid"])
    assert work.cookies(values=True)["cookies"] == JAR
    for host in ("shop.test", "www.shop.test"):
        work.navigate(f"http://{host}/whoami")
    assert [set(request.cookies) for request in site.hits("/whoami")] == [{"wide", "narrow"}, {"wide"}]


def test_counts_add_up_and_no_value_is_shown(page_cli, shared_home, tmp_path):
    good = {"name": "good", "value": "hush-good", "domain": "counts.test"}
    rows = [
        good,
        {**good, "name": "spaced", "path": "/a b"},
        {**good, "name": "old", "expires": 1000},
        {**good, "name": "huge", "value": "hush" * 2000},
        {**good, "name": "__Host-wide", "domain": ".counts.test"},
        {**good, "name": "torn", "value": None},
        {**good, "domain": "badcounts.test"},
    ]
    command = ("import", "shared", export(tmp_path, rows), "--domain", "counts.test")
    dry = page_cli.ok(*command, "--dry-run")
    assert (dry["dryRun"], dry["wouldImport"], dry["imported"]) == (True, 4, 0)
    assert page_cli.ok("cookies", "shared", "--domain", "counts.test")["cookies"] == []
    done = page_cli.ok(*command)
    assert (done["extracted"], done["imported"], done["otherDomains"]) == (6, 2, 1)
    assert done["skipped"] == {"expired": 1, "malformed": 1, "rejected": 2}
    text = page_cli.run(*command).stdout
    assert "huge on counts.test" in text
    logs = [(shared_home / "profiles/shared" / name).read_text() for name in ("keeper.log", "audit.jsonl")]
    assert "hush" not in str([dry, done, text, logs, page_cli.ok("cookies", "shared")])


def test_importing_nothing_is_an_error(page_cli, tmp_path):
    cookie = {"name": "a", "value": "1", "domain": "nothing.test"}
    for rows, skipped in [
        ([], {}),
        ([{**cookie, "expires": 9}], {"expired": 1}),
        ([{**cookie, "value": ";"}], {"rejected": 1}),
    ]:
        failure = page_cli.fails("not_found", "import", "shared", export(tmp_path, rows))
        assert (failure["skipped"], failure["imported"], "handoff" in failure["hint"]) == (skipped, 0, True)


def test_a_closed_profile_takes_a_login_and_stays_closed(cli, site):
    cli.ok("profiles", "create", "work")
    cli.ok("import", "work", "file:/dev/stdin", input=f"curl '{site.origin}/x' -H 'Cookie: sid=grace'")
    assert cli.ok("status", "work")["state"] == "closed"
    cli.ok("open", "work", "--allow-localhost", "--url", f"{site.origin}/whoami")
    assert site.hits("/whoami")[0].cookies == {"sid": "grace"}


def test_bad_sources_are_refused_before_a_browser_starts(cli, tmp_path):
    cli.fails("no_profile", "import", "work", "chrome")
    cli.ok("profiles", "create", "work")
    with (tmp_path / "big.txt").open("wb") as file:
        file.truncate(1 << 32)
    (tmp_path / "wide.txt").write_text("a=1", encoding="utf-16")
    cli.fails("too_large", "import", "work", "file:big.txt")
    cli.fails("not_found", "import", "work", "file:missing.txt")
    assert "UTF-8" in cli.fails("usage", "import", "work", "file:wide.txt")["error"]
    assert "file:PATH" in cli.fails("usage", "import", "work", "wide.txt")["hint"]
    assert cli.ok("status", "work")["engine"] is None


@pytest.mark.parametrize(
    ("gate", "verb", "args"),
    [
        (Gate.IMPORT, "import", {"source": "file:x"}),
        (Gate.IMPORT, "state", {"action": "load", "file": "x"}),
        (Gate.IMPORT, "cookies", {"action": "set", "name": "a", "value": "b"}),
        (Gate.IMPORT, "storage", {"area": "local", "action": "set", "key": "a", "value": "b"}),
        (Gate.EXPORT, "state", {"action": "save", "file": "x"}),
        (Gate.EXPORT, "cookies", {"values": True}),
        (Gate.EXPORT, "storage", {"area": "local"}),
    ],
)
def test_a_server_lets_no_login_in_or_out_unless_allowed(shared_home, tmp_path, gate, verb, args):
    caller = Caller(cwd=str(tmp_path), gates=Gates(closed={gate.value: "Allow it."}))
    with pytest.raises(cloakctl.NotAllowed):
        dispatch(Request(verb, {"profile": "shared", **args}, caller), Home(shared_home))
