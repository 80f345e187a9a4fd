"""HAR files, traces and videos, opened with other people's readers."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import zipfile

import pytest

import cloakctl
from tests.support.guests import Raw, playwright_on
from tests.support.site import Response, redirect
from tests.support.waiting import until

SECRETS = ("v-query", "v-form", "v-cookie", "v-header", "v-location", "v-body")


def browse(page, site):
    site.route("/send", redirect("/done?code=v-location", ("Set-Cookie", "har=v-cookie")))
    site.route("/done", Response("<p>v-body</p><a href=/popup target=_blank>Pop</a>", headers=[("X-Any", "v-header")]))
    page.navigate(
        site.page("<form method=post action='/send?q=v-query'><input name=f value=v-form><button>Go</button></form>")
    )
    page.act("click", name="Go")
    page.act("click", name="Pop")


def entries(path):
    return [
        entry for entry in json.loads(path.read_text())["log"]["entries"] if "favicon" not in entry["request"]["url"]
    ]


@contextlib.contextmanager
def serving(argv):
    """Without a terminal and with BROWSER=none, the viewer opens no browser of its own."""
    with subprocess.Popen(
        argv, stdout=subprocess.PIPE, text=True, process_group=0, env={**os.environ, "BROWSER": "none"}
    ) as viewer:
        try:
            yield next(line.split()[-1] for line in viewer.stdout if "http://" in line)
        finally:
            os.killpg(viewer.pid, signal.SIGKILL)


def test_a_metadata_har_holds_names_and_no_values(page, site, tmp_path):
    page.har("start")
    with pytest.raises(cloakctl.Exists):
        page.har("start")
    browse(page, site)
    page.har("stop", out=tmp_path / "a.har")
    assert not [secret for secret in SECRETS if secret in (tmp_path / "a.har").read_text()]
    _, sent, done, popup = entries(tmp_path / "a.har")
    assert (sent["request"]["method"], sent["response"]["status"], popup["response"]["status"]) == ("POST", 302, 404)
    assert "har" in [cookie["name"] for cookie in done["request"]["cookies"]]
    with pytest.raises(cloakctl.NotFound):
        page.har("stop")


def test_playwright_replays_a_full_har(page, site, tmp_path):
    page.har("start", capture="full", url_filter="*v-*", out=tmp_path / "a.har")
    browse(page, site)
    assert page.har("stop")["entries"] == 2
    assert all(secret in (tmp_path / "a.har").read_text() for secret in SECRETS)
    site.requests.clear()
    with playwright_on(page.attach()["wsEndpoint"]) as browser:
        replaying = browser.new_page()
        replaying.route_from_har(tmp_path / "a.har")
        replaying.goto(f"{site.origin}/done?code=v-location")
        assert replaying.inner_text("p") == "v-body" and not site.requests


def test_a_trace_opens_in_playwrights_viewer(page, shared_home, site, tmp_path):
    owner = cloakctl.Profile("shared", home=shared_home, owner="tracing")
    owner.tabs("new", own=True)
    owner.trace("start")
    owner.navigate(site.page("<button onclick='innerText = confirm(`?`) ? `Accepted` : `Dismissed`'>Ask</button>"))
    page.navigate(site.page("<p>Another caller's page"))
    owner.act("click", name="Ask")
    owner.dialog("accept")
    owner.trace("stop", out=tmp_path / "t.zip")
    with zipfile.ZipFile(tmp_path / "t.zip") as archive:
        everything = b"".join(map(archive.read, archive.namelist()))
    assert b"Another caller" not in everything
    argv = [sys.executable, "-m", "playwright", "show-trace", "--host", "127.0.0.1", "--port", "0", tmp_path / "t.zip"]
    with serving(argv) as url:
        page.navigate(url)
        page.wait(text="act shared click --name Ask", timeout=60)
        page.act("click", has_text="dialog shared accept")
        page.wait(text="Accepted", timeout=60)


@pytest.mark.parametrize(("name", "codec"), [("a.avi", "mjpeg"), ("a.mp4", "h264"), ("a.webm", "vp9")])
def test_a_screencast_plays_and_ends_on_the_last_picture(show, tmp_path, name, codec):
    page = show("<body style='background: red'>")
    page.screencast("start")
    page.run(
        "for (const color of ['lime', 'blue']) { await new Promise((ok) "
        "=> setTimeout(ok, 400)); document.body.style.background = color }"
    )
    page.screenshot(out=tmp_path / "drawn.png")
    assert page.screencast("stop", out=tmp_path / name)["seconds"] >= 0.8
    probe = ["ffprobe", "-v", "error", "-show_entries", "stream=codec_name", "-of", "csv=p=0", tmp_path / name]
    assert subprocess.check_output(probe, text=True).strip() == codec
    decode = [
        "ffmpeg",
        "-v",
        "error",
        "-xerror",
        "-i",
        tmp_path / name,
        "-s",
        "1x1",
        "-f",
        "rawvideo",
        "-pix_fmt",
        "rgb24",
        "-",
    ]
    pixels = subprocess.check_output(decode)
    assert pixels[0] > 200 and pixels[-1] > 200 and pixels[-3] < 50


@pytest.mark.parametrize("ending", ["window", "interrupt"])
def test_record_saves_when_the_window_is_closed(display, cli, home, site, tmp_path, ending):
    recording = cli.start("record", site.page(""), "--out", "a.har", "--allow-localhost", "--json")
    assert "Recording" in recording.stderr.readline()
    (profile,) = cli.ok("status")["profiles"]
    with Raw(cli.ok("attach", profile["profile"])["wsEndpoint"]) as person:
        new_tab = person.attach(person.call("Target.createTarget", url="about:blank")["targetId"])
        person.call("Page.navigate", new_tab, url=f"{site.origin}/whoami")
        until(lambda: site.hits("/whoami") and cli.ok("history", profile["profile"])["count"] == 2)
    if ending == "window":
        subprocess.run(["xdotool", "mousemove", "600", "500", "click", "1", "key", "ctrl+shift+w"], check=True)
    else:
        recording.send_signal(signal.SIGINT)
    assert json.loads(recording.communicate()[0])["path"] == str(tmp_path / "a.har")
    assert len(entries(tmp_path / "a.har")) == 2 and cli.ok("status")["profiles"] == []
