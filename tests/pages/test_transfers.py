"""Downloads, uploads and `fetch`."""

import hashlib
import json
import threading
from pathlib import Path

import pytest

import cloakctl
from tests.support.site import Response, redirect
from tests.support.waiting import until

DATA = bytes(range(256)) * 4000


def attachment(body, name, *headers):
    return Response(
        body, headers=[("Content-Disposition", f'attachment; filename="{name}"'), *headers], type="application/zip"
    )


def sparse(path, size):
    with path.open("wb") as file:
        file.truncate(size)
    return path


def test_downloads_are_whole_and_never_replace_each_other(show, site, tmp_path):
    def slowly(request):
        yield DATA[:1000]
        threading.Event().wait(0.3)
        yield DATA[1000:]

    site.route("/file", lambda request: attachment(slowly(request) if request.cookies.get("dl") else b"no", "a.zip"))
    page = show(
        """<a href=/file>Plain</a> <a href=/file target=_blank>Blank</a> <a id=blob download=b.txt>Blob</a>
        <script>document.cookie = 'dl=1; path=/'; blob.href = URL.createObjectURL(new Blob(['hi']))</script>"""
    )
    saved = [page.download(name=name, out_dir=tmp_path / "out") for name in ("Plain", "Blank", "Blob")]
    assert [Path(one["path"]) for one in saved] == [tmp_path / "out" / name for name in ("a.zip", "a (1).zip", "b.txt")]
    assert [one["sha256"] for one in saved] == [hashlib.sha256(data).hexdigest() for data in (DATA, DATA, b"hi")]
    told = page.act("click", name="Blob")["download"]
    assert (told["name"], Path(told["path"]).read_text()) == ("b.txt", "hi")


@pytest.mark.parametrize("name", ["../../evil.txt", "/tmp/evil.txt", "..\\evil.txt", ".bashrc", "é" * 300 + ".txt"])
def test_a_servers_filename_stays_inside_the_folder(show, site, tmp_path, name):
    site.route("/file", attachment(b"x", name))
    path = Path(show("<a href=/file>Get</a>").download(role="link", out_dir=tmp_path / "out")["path"])
    assert path.parent == tmp_path / "out" and not path.name.startswith(".") and path.read_bytes() == b"x"


def test_a_download_that_is_cut_off_or_times_out_leaves_no_file(show, site, shared_home, tmp_path):
    def stalling(request):
        yield DATA
        site.release.wait()

    site.route("/short", lambda request: attachment(iter([DATA]), "a.zip", ("Content-Length", 2 * len(DATA))))
    site.route("/stall", lambda request: attachment(stalling(request), "a.zip"))
    page = show("<a href=/short>Short</a> <a href=/stall>Stall</a> <button>Nothing</button>")
    for name, timeout, error in (
        ("Short", 30, cloakctl.Network),
        ("Stall", 3, cloakctl.OutcomeUnknown),
        ("Nothing", 4, cloakctl.NotFound),
    ):
        with pytest.raises(error):
            page.download(name=name, out_dir=tmp_path / "out", timeout=timeout)
    assert not any((tmp_path / "out").iterdir())
    until(lambda: not list(shared_home.glob("profiles/shared/downloads/*.crdownload")))


def test_uploads_through_a_field_a_label_and_a_chooser_made_on_demand(show, site, tmp_path):
    site.route("/up", "")
    page = show(
        """<script>send = (e) => fetch('/up', { method: 'POST', body: e.target.files[0] })</script>
        <input type=file id=plain onchange=send(event)><label>Photo <input type=file hidden onchange=send(event)>
        </label>
        <button onclick="Object.assign(document.createElement('input'), { type: 'file',
        onchange: send }).click()">Pick</button>"""
    )
    (file := tmp_path / "ré sumé.bin").write_bytes(DATA)
    for target in ({"selector": "#plain"}, {"label": "Photo"}, {"name": "Pick"}):
        assert page.upload(file=[file], **target)["uploaded"] == 1
    until(lambda: [request.body for request in site.hits("/up")] == [DATA] * 3)
    with pytest.raises(cloakctl.TooLarge):
        page.upload(selector="#plain", file=[sparse(tmp_path / "big", (50 << 20) + 1)])


def test_fetch_carries_the_login_whatever_page_the_tab_is_on(page, site):
    site.route("/set", redirect("/echo", ("Set-Cookie", "fetched=yes; HttpOnly; SameSite=Strict")))
    site.route("/echo", lambda request: Response(request.cookies.get("fetched"), 418, [("X-Auth-Token", "t0ken")]))
    for start in ("about:blank", site.page("", other_site=True), site.page("")):
        page.navigate(start)
        got = page.fetch(f"{site.origin}/set")
        assert (got["status"], got["body"], got["url"]) == (418, "yes", f"{site.origin}/echo")
        assert got["headers"]["x-auth-token"] == "[REDACTED]" and page.inspect("url")["value"] == start
    assert page.fetch("/echo", values=True)["headers"]["x-auth-token"] == "t0ken"
    page.fetch("/echo", navigate_first=(first := site.page("")))
    assert site.hits("/echo")[-1].headers["Referer"] == first


def test_fetch_sends_each_kind_of_body(page_cli, site, tmp_path):
    url = site.route("/in", "")
    (tmp_path / "a.bin").write_bytes(DATA * 4)
    for flags in (
        ["--data", '{"é": 1}', "--header", "X-Mine: a: b", "--method", "put"],
        ["--data-file", "a.bin"],
        ["--form", 'na"me=A=1', "--form-file", "doc=a.bin"],
    ):
        page_cli.ok("fetch", "shared", url, *flags)
    as_json, as_file, as_form = site.hits("/in")
    assert (as_json.method, json.loads(as_json.body), as_json.headers["X-Mine"]) == ("PUT", {"é": 1}, "a: b")
    assert (as_json.headers["Content-Type"], as_file.method, as_file.body) == ("application/json", "POST", DATA * 4)
    assert (
        b'name="na%22me"\r\n\r\nA=1' in as_form.body
        and b'filename="a.bin"' in as_form.body
        and DATA * 4 in as_form.body
    )
    for flags in (
        ["--header", "Cookie: a=b"],
        ["--header", "A: b\r\nC: d"],
        ["--data", "a", "--form", "b=c"],
        ["--data", "a", "-X", "GET"],
    ):
        page_cli.fails("usage", "fetch", "shared", url, *flags)
    page_cli.fails("too_large", "fetch", "shared", url, "--data-file", sparse(tmp_path / "big", (50 << 20) + 1))
    assert len(site.hits("/in")) == 3


def test_fetch_is_capped_and_leaves_no_partial_file(page, page_cli, site, tmp_path):
    def endless(request):
        while not site.release.is_set():
            yield "é".encode() * 50_000

    url = site.route("/endless", lambda request: Response(endless(request), type="text/plain"))
    cut = page.fetch(url, max_bytes=5)
    assert (cut["body"], cut["truncated"]) == ("éé", True)
    assert len(page.fetch(url)["body"].encode()) == 512 << 10
    page_cli.fails("too_large", "fetch", "shared", url, "--out", "big", "--max-file-bytes", "1M")
    site.route("/short", lambda request: Response(iter([b"x"]), headers=[("Content-Length", 9)]))
    page_cli.fails("network", "fetch", "shared", f"{site.origin}/short", "--out", "big")
    assert not any(tmp_path.iterdir())
    binary = site.route("/bin", Response(DATA, type="application/octet-stream"))
    assert page.fetch(binary, out=tmp_path / "bin")["sha256"] == hashlib.sha256(DATA).hexdigest()
    assert "--out" in page.fetch(binary)["notice"]
    assert (
        page.fetch(site.route("/latin", Response(b"caf\xe9", type="text/plain; charset=ISO-8859-1")))["body"] == "café"
    )
