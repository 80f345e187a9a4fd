"""`open --extension`, `--ca-cert`, `--header` and `--permission`."""

import base64
import contextlib
import json
import shutil

import pytest

import cloakctl
from cloakctl.contract.origin_options import PERMISSIONS, OriginHeader
from cloakctl.engines.certificates import read_certificates
from tests.support.certificates import Authority
from tests.support.servers import over_stdio
from tests.support.site import Response, Site, redirect

TOKEN = "tok-9f2c41d7e0"
SHOWS_VISIT = "chrome.runtime.sendMessage('visit').then(count => document.body.append(`visit ${count}`));"
COUNTS_VISITS = """
chrome.runtime.onMessage.addListener((_message, _sender, reply) => {
  chrome.storage.local.get({visits: 0}).then(async ({visits}) => {
    await chrome.storage.local.set({visits: visits + 1});
    reply(visits + 1);
  });
  return true;
});
"""


def extension(folder, **manifest):
    folder.mkdir()
    scripts = [{"matches": ["http://127.0.0.1/page/*"], "js": ["show.js"]}]
    usual = {"manifest_version": 3, "name": "Counter", "version": "1", "permissions": ["storage"]}
    usual["background"] = {"service_worker": "count.js"}
    (folder / "show.js").write_text(SHOWS_VISIT)
    (folder / "manifest.json").write_text(json.dumps({**usual, "content_scripts": scripts, **manifest}))
    (folder / "count.js").write_text(COUNTS_VISITS)
    return folder


def test_a_header_and_a_permission_are_for_their_origin_alone(cli, home, site, tmp_path):
    site.route("/echo", lambda request: f"<p>got {request.headers['Authorization']} on {request.headers['X-Env']}")
    site.route("/away", redirect(f"{site.other_origin}/landed"))
    site.route("/back", redirect(f"{site.origin}/returned"))
    for path in ("/landed", "/returned"):
        site.route(path, "<p>here")
    lines = f"{site.origin} Authorization: Bearer {TOKEN}\n{site.origin.upper()}/ X-Env: staging\n"
    grants = [f"--permission={site.origin} {name}" for name in PERMISSIONS]
    cli.ok("open", "work", "--create", "--allow-localhost", "--header-env", "H", *grants, env={"H": lines})
    work = cloakctl.Profile("work", home=home)
    states = "names => Promise.all(names.map(async name => (await navigator.permissions.query({name})).state))"

    work.navigate(f"{site.origin}/login")
    work.har("start")
    work.navigate(f"{site.origin}/echo")
    assert "got [REDACTED] on staging" in work.read(format="text")["content"]
    assert set(work.exec(states, arg=list(PERMISSIONS))["value"]) == {"granted"}
    work.exec("fetch('/posted', {method: 'POST', body: 'kept'}).then(r => r.status)")
    work.exec("fetch('/away', {mode: 'no-cors'}).then(r => r.type)")
    work.har("stop", out=tmp_path / "seen.har")
    work.navigate(f"{site.origin}/away")
    assert work.exec(states, arg=["geolocation"])["value"] != ["granted"]
    work.network("route", "*/nothing", abort=True)  # A second interceptor.
    work.navigate(f"{site.origin}/away")
    work.navigate(f"{site.other_origin}/back")
    work.close()
    cli.ok("open", "work", "--url", f"{site.origin}/echo")

    for request in site.requests:
        is_ours = request.headers["Host"].startswith("127.")
        assert request.headers["Authorization"] == (f"Bearer {TOKEN}" if is_ours else None), request.path
        assert request.headers["X-Env"] == ("staging" if is_ours else None), request.path
    assert len(site.hits("/landed")) == 3 and site.hits("/returned")
    (posted,) = site.hits("/posted")
    assert (posted.body, posted.cookies, posted.headers["Referer"]) == (b"kept", {"sid": "ada"}, f"{site.origin}/echo")
    assert TOKEN not in json.dumps([work.audit(), work.status()]) + (tmp_path / "seen.har").read_text()


def test_a_ca_and_an_extension_last_until_they_are_forgotten(cli, home, site, tmp_path):
    ours, other = Authority("Ours"), Authority("Other")
    (tmp_path / "ca.pem").write_bytes(ours.pem)
    folder, url = extension(tmp_path / "counter"), site.page("<p>page")
    with (
        contextlib.closing(Site(ours.server_context("localhost", tmp_path / "a"))) as signed,
        contextlib.closing(Site(other.server_context("localhost", tmp_path / "b", also=ours.pem))) as unsigned,
    ):
        cli.ok("open", "work", "--create", "--allow-localhost", "--ca-cert", "ca.pem", "--extension", "counter")
        work = cloakctl.Profile("work", home=home)
        assert work.navigate(f"{signed.other_origin}/whoami")["status"] == 200
        for refused in (signed.origin, unsigned.other_origin):  # Another host's name, and another signer.
            with pytest.raises(cloakctl.CloakError, match="ERR_CERT"):
                work.navigate(f"{refused}/whoami")
        work.navigate(url)
        work.wait(text="visit 1")
        work.close()

        (tmp_path / "ca.pem").unlink()
        cli.ok("open", "work", "--url", url)
        work.wait(text="visit 2")
        work.close()

        secret = {"P": "a long passphrase for tests"}
        cli.ok("profiles", "backup", "work", "--out", "work.age", "--passphrase-env", "P", env=secret)
        shutil.rmtree(folder)
        assert "--extension ''" in cli.fails("not_found", "open", "work")["hint"]
        restored = cli.ok("profiles", "restore", "work.age", "--name", "copy", "--passphrase-env", "P", env=secret)
        assert str(folder) in restored["notice"]
        assert cli.ok("open", "copy", "--url", f"{signed.other_origin}/whoami")["status"] == 200
        cli.ok("close", "copy")

        cli.ok("open", "work", "--extension", "", "--ca-cert", "")
        with pytest.raises(cloakctl.CloakError, match="ERR_CERT_AUTHORITY_INVALID"):
            work.navigate(f"{signed.other_origin}/whoami")


def test_what_cannot_be_done_is_refused(cli, home, tmp_path):
    def refused(error, **options):
        with pytest.raises(error) as caught:
            cloakctl.open("work", home=home, create=True, **options)
        return str(caught.value)

    (tmp_path / "key.pem").write_text("-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n")
    assert "no readable certificate" in refused(cloakctl.BadFormat, ca_cert=[str(tmp_path / "key.pem")])
    assert "manifest.json" in refused(cloakctl.NotFound, extension=[str(tmp_path)])
    assert "proxy" in refused(cloakctl.NotAllowed, extension=[str(extension(tmp_path / "a", permissions=["proxy"]))])
    assert "gps" in refused(cloakctl.Usage, permission=["https://a.test gps"])
    refused(cloakctl.Unsupported, engine="lightpanda", header=["https://a.test X-A: b"])
    assert not cli.ok("status", "work")["exists"]
    assert "version" in refused(cloakctl.LaunchFailed, extension=[str(extension(tmp_path / "b", version="x"))])

    with over_stdio(cli) as agent:
        for option in ("extension", "ca_cert", "permission"):
            assert "--allow-launch" in agent.fails("not_allowed", "open", profile="work", **{option: ["x"]})
        assert "--allow-import" in agent.fails("not_allowed", "open", profile="work", header=["https://a.test A: b"])


@pytest.mark.parametrize(
    "text",
    [
        *(f"{origin} X-Key: {TOKEN}" for origin in ("", "a.test", "https://a.test/api", "https://*.a.test", "ws://a")),
        *(f"https://a.test {header}" for header in (TOKEN, f"A: {TOKEN}\r\nB: c", f"Cookie: {TOKEN}", "A:", "A: é")),
        f"https://user:{TOKEN}@a.test A: b",
        "https://a.test:99999 A: b",
    ],
)
def test_a_bad_header_is_refused_without_being_quoted(text):
    with pytest.raises(cloakctl.Usage) as caught:
        OriginHeader.parse(text)
    assert TOKEN not in json.dumps(caught.value.document())


def test_an_origin_is_spelled_as_the_browser_does():
    spellings = {"HTTPS://A.test:443/": "https://a.test", "http://[0:0::1]:443": "http://[::1]:443"}
    assert {given: OriginHeader.parse(f"{given} A: b").origin for given in spellings} == spellings


def test_a_certificate_is_read_however_it_was_saved(tmp_path):
    first, second = Authority("First"), Authority("Second")
    file, expected = tmp_path / "ca", [base64.b64encode(each.der).decode() for each in (first, second)]
    for data in (first.der, b"\xef\xbb\xbf" + first.pem.replace(b"\n", b"\r\n"), b"subject=First\n" + first.pem):
        file.write_bytes(data)
        assert read_certificates(file) == expected[:1]
    file.write_bytes(first.pem + second.pem)
    assert read_certificates(file) == expected


def test_a_header_goes_with_an_approved_write_and_not_with_its_redirect(home, site):
    site.route("/pay", Response(status=307, headers=[("Location", f"{site.other_origin}/paid")]))
    site.route("/paid", "<title>Paid</title>")
    client, work = cloakctl.Client(home=home), cloakctl.Profile("work", home=home)
    client.profiles_create("work")
    work.policy("set", ask=["POST */pay"])
    form = site.page("<form method=post action=/pay><input name=sum value=5><button>Pay</button></form>")
    work.open(allow_localhost=True, header=[f"{site.origin} X-Key: {TOKEN}"], url=form)

    with pytest.raises(cloakctl.ApprovalNeeded) as caught:
        work.act("click", role="button")
    assert not site.hits("/pay") and TOKEN not in json.dumps(client.approvals_list())
    client.approvals_approve(held := caught.value.details["approval"])

    assert client.approvals_wait(held, timeout=30)["title"] == "Paid"
    sent = [(each.path, each.headers["X-Key"], each.body) for each in site.requests if each.method == "POST"]
    assert sent == [("/pay", TOKEN, b"sum=5"), ("/paid", None, b"sum=5")]
