"""`serve`, called with plain HTTP and with `--server`."""

import hashlib
import json
import signal
import socket
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from openapi_spec_validator import validate

import cloakctl
from tests.support.servers import TOKEN, listening
from tests.support.shell import Shell
from tests.support.site import Response
from tests.support.waiting import until

FORM = """<form method=post action=/sent enctype=multipart/form-data>
<input type=file name=doc id=doc><input id=note aria-label=Note><button>Send</button></form>
<a href=/report>Report</a>"""


@pytest.fixture(scope="module")
def server(shared_home, tmp_path_factory):
    shell = Shell(shared_home, tmp_path_factory.mktemp("server"))
    with listening(shell, "serve", "--allow-localhost", "--max-body-mb", 4) as made:
        yield made


def far_from(server, folder, token=TOKEN):
    """The CLI on a machine that has no profiles."""
    shell = Shell(folder / "no-home", folder)
    shell.command = ["env", f"CLOAKCTL_TOKEN={token}", *shell.command, "--server", server.url]
    return shell


@pytest.fixture
def far(server, tmp_path):
    return far_from(server, tmp_path)


@pytest.fixture
def sdk(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return cloakctl.Profile("shared", server=server.url, token=TOKEN)


def test_it_listens_on_loopback_and_describes_itself(server):
    status, description = server.send("GET", "/openapi.json")

    assert server.url.startswith("http://127.0.0.1:") and status == 200
    validate(description)
    act = description["paths"]["/v1/verbs/act"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    assert act["required"] == ["profile", "kind"] and "click" in act["properties"]["kind"]["enum"]
    assert "/v1/verbs/profiles/create" in description["paths"] and "/v1/verbs/serve" not in description["paths"]


@pytest.mark.parametrize(
    ("method", "path", "body", "token", "status", "code"),
    [
        ("POST", "/v1/verbs/status", "{}", None, 401, "not_allowed"),
        ("POST", "/v1/verbs/status", "{}", TOKEN + "x", 401, "not_allowed"),
        ("GET", "/openapi.json", None, None, 401, "not_allowed"),
        ("POST", "/v1/verbs/status", '{"profile": ', TOKEN, 400, "usage"),
        ("POST", "/v1/verbs/status", b"\xff\xfe", TOKEN, 400, "usage"),
        ("POST", "/v1/verbs/status", "[]", TOKEN, 400, "usage"),
        ("POST", "/v1/verbs/status", '{"gates": {}}', TOKEN, 400, "usage"),
        ("POST", "/v1/call", '{"verb": 1}', TOKEN, 400, "usage"),
        ("POST", "/v1/verbs/keeper/stop", '{"profile": "shared"}', TOKEN, 400, "usage"),
        ("POST", "/v1/verbs/setup", "{}", TOKEN, 403, "not_allowed"),
        ("POST", "/v1/verbs/snapshot", '{"profile": "nobody"}', TOKEN, 404, "no_profile"),
        ("GET", "/v1/verbs/status", None, TOKEN, 405, "usage"),
        ("GET", "/json/version", None, TOKEN, 404, "usage"),
        ("GET", "/v1/files/../profiles/shared/profile.json", None, TOKEN, 403, "not_allowed"),
        pytest.param("POST", "/v1/call", b" " * (5 << 20), TOKEN, 413, "too_large", id="long"),
        pytest.param("POST", "/v1/call", [b" " * (1 << 20)] * 5, TOKEN, 413, "too_large", id="long-chunked"),
    ],
)
def test_a_bad_request_gets_the_error_document_and_the_server_stays_up(server, method, path, body, token, status, code):
    got, document = server.send(method, path, body, token)

    assert (got, document["code"]) == (status, code) and document["error"] and document["hint"]
    assert server.send("GET", "/health", token=None) == (200, {"ok": True, "version": cloakctl.__version__})


def test_plain_http_callers_reach_the_files_folder(server, show):
    page = show(FORM)
    assert server.send("PUT", "/v1/files/in/cv.txt", b"my cv")[1]["bytes"] == 5
    assert server.send("PUT", "/v1/files/in/cv.txt", b"other")[1]["code"] == "exists"

    assert server.post("upload", {"profile": "shared", "selector": "#doc", "file": ["in/cv.txt"]})[0] == 200
    assert server.post("screenshot", {"profile": "shared", "out": "plain.png"})[0] == 200

    assert page.run("return doc.files[0].text()")["value"] == "my cv"
    assert server.send("GET", "/v1/files/plain.png")[1].startswith(b"\x89PNG")


def test_the_cli_prints_and_exits_as_it_does_locally(far, page_cli, show, tmp_path):
    show(FORM)
    (tmp_path / "taken.png").write_text("mine")
    for argv in (
        ("inspect", "shared", "title"),
        ("--toon", "find", "shared", "--role", "button"),
        ("snapshot", "nobody"),
        ("--json", "act", "shared", "fill", "--selector", "#note"),
        ("--json", "act", "shared", "fill", "--selector", "#note", "--text-env", "NOT_SET_ANYWHERE"),
        ("--json", "screenshot", "shared", "--out", "taken.png"),
        ("screenshot", "shared", "--out", "no/folder.png"),
        ("screenshot", "shared", "--out", "."),
        ("upload", "shared", "--selector", "#doc", "--file", "../missing.txt"),
    ):
        here, there = page_cli.run(*argv), far.run(*argv)
        assert (there.returncode, there.stdout, there.stderr) == (here.returncode, here.stdout, here.stderr)
    assert (tmp_path / "taken.png").read_text() == "mine" and not far.home.exists()


def test_files_come_to_the_caller(sdk, show, site, tmp_path, shared_home):
    report = bytes(range(256)) * 10_000
    site.route("/report", Response(report, headers=[("Content-Disposition", "attachment; filename=r.bin")]))
    show(FORM)
    (tmp_path / "old.png").write_text("old")

    shots = [sdk.screenshot(), sdk.screenshot(out="old.png", overwrite=True)]
    first, second = (sdk.download(has_text="Report", out_dir=tmp_path / "new" / "folder") for _ in range(2))

    assert {shot["path"] for shot in shots} == set(map(str, tmp_path.glob("*.png")))
    assert (tmp_path / "old.png").read_bytes().startswith(b"\x89PNG")
    assert stat.S_IMODE((tmp_path / "old.png").stat().st_mode) == 0o600
    assert (first["name"], second["name"]) == ("r.bin", "r (1).bin")
    assert second["path"] == str(tmp_path / "new/folder/r (1).bin")
    assert (tmp_path / "new/folder/r (1).bin").read_bytes() == report
    assert second["sha256"] == hashlib.sha256(report).hexdigest()
    assert not list(shared_home.glob("runtime/transit/**/r.bin"))


def test_a_repeated_request_id_brings_the_same_file(sdk, show, tmp_path):
    show(FORM)
    first = sdk.screenshot(out="once.png", request_id="once")
    assert sdk.screenshot(out="once.png", request_id="once") == first
    (tmp_path / "once.png").unlink()
    assert sdk.screenshot(out="once.png", request_id="once") == first
    assert [path.stat().st_size for path in tmp_path.glob("*.png")] == [first["bytes"]]


def test_the_callers_file_and_variable_reach_the_page(far, show, site, tmp_path):
    page = show(FORM)
    (tmp_path / "résumé.txt").write_text("all about me")

    uploaded = far.ok("upload", "shared", "--selector", "#doc", "--file", "~/résumé.txt", env={"HOME": str(tmp_path)})
    filled = far.ok("act", "shared", "fill", "--selector", "#note", "--text-env", "PIN", env={"PIN": "far-secret-81"})
    assert page.exec("document.querySelector('#note').value == 'far-secret-' + 81")["value"] is True
    far.ok("act", "shared", "click", "--role", "button", "--name", "Send")

    assert uploaded["files"] == [str(tmp_path / "résumé.txt")]
    assert "far-secret-81" not in json.dumps(filled)
    body = site.hits("/sent")[0].body.decode()
    assert 'filename="résumé.txt"' in body and "all about me" in body


def test_a_folder_goes_to_the_server_whole(far, show, tmp_path):
    page = show("<input id=doc type=file webkitdirectory>")
    (tmp_path / "album/inner").mkdir(parents=True)
    (tmp_path / "album/inner/a.txt").write_text("one")
    far.ok("upload", "shared", "--selector", "#doc", "--file", "album")
    held = page.run("[doc.files[0].webkitRelativePath, await doc.files[0].text()]")
    assert held["value"] == ["album/inner/a.txt", "one"]


def test_a_batch_takes_its_files_and_variables_along(far, show, site, tmp_path):
    show(FORM)
    (tmp_path / "a.txt").write_text("first file")
    steps = [
        ["act", "fill", "--selector", "#note", "--text-env", "PIN"],
        ["fetch", "/sent", "--method", "POST", "--form-file", "doc=a.txt"],
        ["pdf", "--out", str(tmp_path / "page.pdf")],
    ]

    done = far.run("batch", "shared", input="\n".join(map(json.dumps, steps)), env={"PIN": "batch-secret-9"})

    assert done.returncode == 0 and json.loads(done.stdout.splitlines()[2])["path"] == str(tmp_path / "page.pdf")
    assert b"first file" in site.hits("/sent")[0].body and (tmp_path / "page.pdf").read_bytes().startswith(b"%PDF")


def test_a_workflows_download_comes_to_the_folder_that_its_input_names(far, page, site, tmp_path):
    site.route("/report", Response(b"figures", headers=[("Content-Disposition", "attachment; filename=r.txt")]))
    far.cwd = tmp_path / "elsewhere"
    far.cwd.mkdir()
    inputs = {"url": site.page(FORM), "link_text": "Report", "out_dir": str(tmp_path / "reports")}

    ran = far.ok("wf", "run", "download_collect", "--profile", "shared", "--input", json.dumps(inputs))

    assert (tmp_path / "reports/r.txt").read_text() == "figures" and str(tmp_path / "reports/r.txt") in str(ran)


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_map_whose_caller_died_resumes_without_repeating_a_row(far, page, site, tmp_path, ending):
    def row(request):
        if request.query["n"] == "1":
            site.release.wait()
        return "<li>item"

    url = site.route("/row", row)
    (tmp_path / "rows.csv").write_text("url\n" + "".join(f"{url}?n={n}\n" for n in range(3)))
    argv = ("wf", "map", "scrape_list", "--inputs", "rows.csv", "--out", "out.jsonl", "--profile", "shared")
    argv += ("--set", "selector=li")
    tabs = len(page.tabs()["tabs"])
    with far.start(*argv) as caller:
        until(lambda: len(site.hits("/row")) == 2)
        caller.send_signal(ending)
        assert ending == signal.SIGKILL or "--resume" in "".join(caller.communicate(timeout=30))
    until(lambda: len(page.tabs()["tabs"]) == tabs)
    site.release.set()

    assert "the server keeps" in far.fails("exists", *argv)["error"]
    until(lambda: json.loads(far.run("--json", *argv, "--resume").stdout).get("remaining") == 0)

    lines = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert sorted(line["index"] for line in lines) == [0, 1, 2]
    assert [hit.query["n"] for hit in site.hits("/row")].count("0") == 1
    assert json.loads(far.run("--json", *argv, "--resume").stdout)["skipped"] == 3
    far.ok("wf", "settle", "out.jsonl", *(f"--done={line['index']}" for line in lines if not line["ok"]))
    assert far.ok(*argv, "--resume")["succeeded"] == 3
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.jsonl", "rows.csv"]


def test_a_sheet_and_its_record_travel_together(far, site, tmp_path):
    url = site.route("/row", "<li>item")
    (tmp_path / "rows.csv").write_text(f"url,selector\n{url}?n=0,li\n{url}?n=1,li\n")
    argv = ("wf", "map", "scrape_list", "--inputs", "rows.csv", "--out", "out.csv", "--profile", "shared")

    far.ok(*argv, "--limit", "1")
    far.ok("wf", "settle", "out.csv")
    far.ok(*argv, "--resume")

    assert ((tmp_path / "out.csv").read_text().count('"ok"'), len(site.hits("/row"))) == (2, 2)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.csv", "out.csv.jsonl", "rows.csv"]


def test_a_server_that_is_stopped_tells_its_callers_and_prints_no_traceback(page_cli, site, tmp_path):
    url = site.route("/held", lambda request: site.release.wait() and "late")
    with ThreadPoolExecutor() as pool, listening(page_cli, "serve", "--allow-localhost") as server:
        plain = pool.submit(server.post, "fetch", {"profile": "shared", "url": url})
        streamed = pool.submit(
            far_from(server, tmp_path).fails, "outcome_unknown", "tabs", "shared", "new", "--url", url + "?2"
        )
        until(lambda: len(site.hits("/held")) == 2)
    assert (plain.result()[0], plain.result()[1]["code"]) == (503, "outcome_unknown")
    assert "did not finish" in streamed.result()["error"]


def test_a_file_past_the_limit_is_refused(far, tmp_path):
    (tmp_path / "big.bin").write_bytes(bytes(8 << 20))
    refusal = far.fails("too_large", "upload", "shared", "--selector", "#doc", "--file", "big.bin")
    assert "--max-body-mb" in refusal["hint"]


def test_a_caller_that_dies_cancels_its_call(far, page, site):
    def hang(_request):
        site.release.wait()
        return "late"

    with far.start("navigate", "shared", site.route("/hang", hang), "--timeout", 170) as caller:
        until(lambda: site.hits("/hang"))
        caller.kill()

    def navigations():
        return [entry for entry in page.audit(query=site.origin)["commands"] if entry["cmd"].startswith("navigate")]

    assert until(navigations)[-1]["code"] == "outcome_unknown"


def test_a_wrong_token_or_address_is_explained(server, site, tmp_path):
    assert "CLOAKCTL_TOKEN" in far_from(server, tmp_path, "wrong").fails("not_allowed", "status")["hint"]
    shell, env = Shell(tmp_path / "no-home", tmp_path), {"CLOAKCTL_TOKEN": TOKEN}
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        port = deaf.getsockname()[1]
        shell.fails("network", "--server", f"http://127.0.0.1:{port}", "status", env=env)
        assert "in use" in shell.fails("network", "serve", "--port", port, env=env)["error"]
    assert "HTTP 404" in shell.fails("network", f"--server={site.origin}", "status", env=env)["error"]
    shell.fails("usage", "status", env={**env, "CLOAKCTL_SERVER": ""})
    shell.fails("usage", "serve")
    assert "before the verb" in shell.fails("usage", "status", f"--server={server.url}")["hint"]
    assert shell.ok("status", "shared", env={**env, "CLOAKCTL_SERVER": server.url})["live"]


def test_a_server_cannot_choose_what_is_replaced_here(site, tmp_path, monkeypatch):
    (here := tmp_path / "here").mkdir()
    (here / "notes.txt").write_text("mine")
    monkeypatch.chdir(here)
    names = (tmp_path / "outside.txt", here / "notes.txt", here / ".hidden" / "hook")
    lines = [line for name in names for line in ({"file": str(name)}, {"data": "eA=="}, {"data": ""})]
    site.route("/v1/call", "".join(json.dumps(line) + "\n" for line in lines))

    with pytest.raises(cloakctl.OutcomeUnknown):  # The answer stops short of a result.
        cloakctl.Profile("any", server=site.origin, token=TOKEN).navigate("about:blank")

    written = {path.name: path.read_text() for path in tmp_path.rglob("*") if path.parent == here or path.is_file()}
    assert written == {"notes.txt": "mine", "notes (1).txt": "x", "outside.txt": "x", "hook": "x"}
    assert list(tmp_path.iterdir()) == [here] and len(site.hits("/v1/call")) == 1


def test_a_login_travels_both_ways_where_the_operator_allows_it(shared_home, page, site, tmp_path):
    page.navigate(f"{site.origin}/login?user=traveller")
    with listening(Shell(shared_home, tmp_path), "serve", "--allow-localhost", "--allow-import", "--allow-export") as s:
        far = far_from(s, tmp_path)
        assert far.ok("state", "shared", "save", "state.json")["path"] == str(tmp_path / "state.json")
        far.fails("exists", "state", "shared", "save", "state.json")
        for argv in (("state", "shared", "load", "state.json"), ("import", "shared", f"file:{tmp_path}/state.json")):
            page.navigate(f"{site.origin}/logout")
            far.ok(*argv, "--request-id", argv[0])
            page.navigate(f"{site.origin}/whoami")
            assert "user=traveller" in page.snapshot()["snapshot"]

    assert not list(shared_home.glob("runtime/transit/**/state.json"))


def test_live_profiles_are_limited_and_sleep_through_a_restart(cli, site):
    flags = ("serve", "--allow-localhost", "--max-live", 1, "--stop-browsers")
    with listening(cli, *flags) as server:
        work = cloakctl.open("work", server=server.url, token=TOKEN, create=True, url=f"{site.origin}/login?session")
        with pytest.raises(cloakctl.NotAllowed) as caught:
            cloakctl.open("other", server=server.url, token=TOKEN, create=True)
        assert "--max-live" in caught.value.hint
        assert work.open()["reattached"]
    assert server.process.returncode == 0
    until(lambda: cli.ok("status", "work")["state"] == "asleep")

    with listening(cli, *flags) as server:
        work = cloakctl.Profile("work", server=server.url, token=TOKEN)
        assert work.navigate(f"{site.origin}/whoami")["restarted"]
        assert "user=ada" in work.snapshot()["snapshot"]


def test_plain_http_hints_speak_of_http(server):
    server.send("PUT", "/v1/files/twice.txt", "one")
    assert "?overwrite=true" in server.send("PUT", "/v1/files/twice.txt", "two")[1]["hint"]
    assert server.send("PUT", "/v1/files/twice.txt?overwrite=True", "two")[0] == 200
    assert "takes POST" in server.send("GET", "/v1/verbs/status")[1]["hint"]
    assert server.send("POST", "/v1/verbs/status/")[0] == 200
