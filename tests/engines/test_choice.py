"""Which engine a profile gets, and moving it to another."""

import importlib.util
import json
import os
import shutil
from pathlib import Path

import psutil
import pytest

import cloakctl
from cloakctl.engines import table
from tests.support.engines import build_named, lightpanda_as_obscura

LIGHT = ("--create", "--engine", "lightpanda")


def test_the_docs_hold_the_current_table_of_abilities():
    page = table.PAGE.read_text()
    assert "| `tabs` |" in page
    assert table.with_current_table(page) == page, "run `python -m cloakctl.engines.table`"


def test_a_login_moves_through_every_engine_and_only_when_told(home, site, tmp_path):
    shell = build_named("shell", tmp_path)
    work = shell.open(home, browser_arg=["--mute-audio"], stealth=True)
    work.navigate(site.origin + "/login?session")
    work.exec("localStorage.hops = 'x'; document.cookie = 'chip=1; Secure; SameSite=None; Partitioned; Path=/'")
    work.tabs("new", url=site.origin + "/whoami")
    work.close()
    with pytest.raises(cloakctl.EngineMismatch, match="chromium"):
        cloakctl.open("work", home=home, engine="lightpanda")
    for hops, label in enumerate(("lightpanda", "firefox", "obscura-stand-in", "shell"), 1):
        work = build_named(label, tmp_path / label).open(home, switch=True)
        work.navigate(site.origin + "/whoami")
        assert (label, site.hits("/whoami")[-1].cookies.get("sid")) == (label, "ada")
        assert (label, work.exec("localStorage.hops += 'x'")["value"]) == (label, "x" * (hops + 1))
    assert site.hits("/whoami")[-1].cookies["chip"] == "1"  # Only Chromium can hold it.


def test_a_binarys_name_chooses_the_engine_over_the_profiles_and_the_default(cli, site):
    cli.ok("open", "work", *LIGHT, "--allow-localhost", "--url", site.origin + "/login")
    shell = ("--browser", "chromium-headless-shell")
    assert cli.ok("open", "work", *shell, "--switch", "--url", site.origin + "/whoami")["engine"] == "chromium"
    assert site.hits("/whoami")[-1].cookies == {"sid": "ada"}
    assert cli.ok("open", "new", "--create", *shell, env={"CLOAKCTL_ENGINE": "lightpanda"})["engine"] == "chromium"
    assert "Camoufox" in cli.fails("engine_missing", "open", "fox", "--create", "--browser", "firefox-esr")["error"]


def test_a_switch_that_fails_leaves_the_profile_where_it_was(cli, site):
    cli.ok("open", "work", *LIGHT, "--allow-localhost", "--url", site.origin + "/login")
    cli.fails("launch_failed", "open", "work", "--engine", "obscura", "--browser", "/bin/false", "--switch")
    assert cli.ok("open", "work", "--url", site.origin + "/whoami")["engine"] == "lightpanda"
    assert site.hits("/whoami")[-1].cookies == {"sid": "ada"}


@pytest.mark.parametrize(
    ("engine", "flag", "able"),
    [
        ("lightpanda", "--headed", "chromium"),
        ("lightpanda", "--stealth", "chromium"),
        ("chromium", "--humanize", "camoufox"),
    ],
)
def test_an_option_that_the_engine_lacks_is_refused_before_anything_is_made(cli, engine, flag, able):
    assert f"--engine {able}" in cli.fails("unsupported", "open", "work", "--create", "--engine", engine, flag)["hint"]
    assert cli.ok("profiles", "list")["profiles"] == []


def test_the_headless_shell_is_known_behind_a_link_and_has_no_window(cli, tmp_path):
    (link := tmp_path / "browser").symlink_to(shutil.which("chromium-headless-shell"))
    opening = ("open", "work", "--create", "--browser", str(link))
    assert "--no-headed" in cli.fails("unsupported", *opening, "--headed")["hint"]
    cli.ok(*opening)
    assert "Headless" not in cli.ok("exec", "work", "navigator.userAgent")["value"]


def test_without_chromium_the_default_is_lightpanda_and_it_says_so(cli, tmp_path):
    bare = {"PATH": str(tmp_path), "HOME": str(tmp_path), "PLAYWRIGHT_BROWSERS_PATH": ""}
    opened = cli.ok("open", "work", "--create", env=bare)
    assert opened["engine"] == "lightpanda"
    assert "cloakctl install chromium" in opened["notice"]
    shell = shutil.which("chromium-headless-shell")
    assert cli.ok("doctor", env={**bare, "CLOAKCTL_BROWSER": shell})["defaultEngine"] == "chromium"


def test_the_default_binary_is_not_given_to_another_engine(cli):
    assert cli.ok("open", "work", *LIGHT, env={"CLOAKCTL_BROWSER": "chromium"})["engine"] == "lightpanda"


def test_doctor_reports_each_engine_and_a_browser_that_has_gone(cli, home, tmp_path):
    binary = lightpanda_as_obscura(tmp_path / "bin")
    assert cli.ok("open", "work", "--create", "--browser", binary)["engine"] == "obscura"
    cli.ok("close", "work")
    on_path = {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}"}
    engines = {each["name"]: each for each in cli.ok("doctor", env=on_path)["engines"]}
    assert (engines["obscura"]["path"], engines["obscura"]["version"]) == (binary, "obscura stand-in")
    assert engines["lightpanda"]["version"][0].isdigit()
    Path(binary).unlink()
    report = cli.ok("doctor", env={"PATH": str(tmp_path)})
    assert "cloakctl install obscura" in next(each for each in report["engines"] if each["name"] == "obscura")["fix"]
    assert "Run `cloakctl open work --switch`." in [problem["fix"] for problem in report["problems"]]


def test_a_variable_that_is_at_fault_is_named(cli):
    for browser in ("/bin/false", "/no/browser"):
        wrong = {"CLOAKCTL_BROWSER": browser}
        assert "CLOAKCTL_BROWSER" in cli.ok("doctor", env=wrong)["problems"][0]["fix"]
    assert "CLOAKCTL_BROWSER" in cli.fails("engine_missing", "open", "work", "--create", env=wrong)["hint"]
    assert "CLOAKCTL_ENGINE" in cli.fails("usage", "doctor", env={"CLOAKCTL_ENGINE": "netscape"})["error"]


def test_doctors_fix_for_a_lost_browser_works_while_the_profile_is_open(cli, tmp_path):
    (link := tmp_path / "shell").symlink_to(shutil.which("chromium-headless-shell"))
    cli.ok("open", "work", "--create", "--browser", str(link))
    link.unlink()
    cli.ok(*cli.ok("doctor")["problems"][0]["fix"].split("`")[1].split()[1:])
    assert cli.ok("doctor")["problems"] == []


def test_another_engine_for_an_open_profile_points_to_switch(cli):
    cli.ok("open", "work", *LIGHT)
    assert "--switch" in cli.ok("open", "work", "--engine", "chromium")["notice"]
    assert cli.ok("open", "work", "--switch")["reattached"]


def test_lightpanda_has_no_way_in_but_the_keeper(cli, site):
    cli.fails("usage", "open", "work", *LIGHT, "--browser-arg=--http-proxy=http://127.0.0.1:1")
    engine = psutil.Process(
        cli.ok("open", "work", *LIGHT, "--locale", "de-DE", "--timezone", "Asia/Tokyo")["browserPid"]
    )
    assert not engine.net_connections("inet")
    assert not Path(engine.cmdline()[engine.cmdline().index("--unix-socket") + 1]).parent.exists()
    assert cli.ok("exec", "work", "[navigator.language, new Date(0).getHours()]")["value"] == ["de-DE", 9]


def test_obscura_is_stealthy_unless_told_and_no_page_reaches_its_port(home, tmp_path):
    build = build_named("obscura-stand-in", tmp_path)
    work = build.open(home)
    argv = (tmp_path / "argv").read_text().split()
    assert "--stealth" in argv and "--storage-dir" not in argv
    with pytest.raises(cloakctl.NetworkPolicy):
        work.navigate(f"http://127.0.0.1:{argv[argv.index('--port') + 1]}/json")
    work.close()
    build.open(home, stealth=False, allow_localhost=False)
    assert not {"--stealth", "--allow-private-network"} & set((tmp_path / "argv").read_text().split())


def listening(pid):
    return [each for each in psutil.Process(pid).net_connections("tcp") if each.status == psutil.CONN_LISTEN]


def identity_of(profile):
    env = psutil.Process(profile.status()["browserPid"]).environ()
    return json.loads("".join(env[name] for name in sorted(env) if name.startswith("CAMOU_CONFIG_"))), env


def test_camoufox_keeps_one_identity_on_a_private_display(home, tmp_path):
    """The build is laid out as on macOS."""
    build = build_named("firefox", tmp_path / "Contents/MacOS")
    (resources := tmp_path / "Contents/Resources").mkdir()
    for name in ("application.ini", "properties.json"):
        (tmp_path / "Contents/MacOS" / name).rename(resources / name)
    work = build.open(home, os="windows", locale="de-DE", timezone="Europe/Berlin", humanize=True)
    first, env = identity_of(work)
    assert "Windows" in first["navigator.userAgent"]
    assert (first["locale:language"], first["timezone"], first["humanize"]) == ("de", "Europe/Berlin", True)
    at_startup = json.loads(env["CAMOU_PREFS_1"])
    assert (at_startup["network.proxy.type"], at_startup["browser.sessionhistory.max_total_viewers"]) == (1, 0)
    assert at_startup["network.proxy.socks_port"] in [each.laddr.port for each in listening(work.status()["pid"])]
    assert Path(env["XAUTHORITY"]).stat().st_mode & 0o077 == 0
    assert "--headless" not in psutil.Process(work.status()["browserPid"]).cmdline()
    work.close()
    assert identity_of(cloakctl.open("work", home=home))[0] == first
    assert "CLOAKCTL_HOME" not in (home / "profiles/work/camoufox.json").read_text()


def test_camoufox_names_what_it_lacks(cli, tmp_path):
    opening = ("open", "work", "--create", "--engine", "camoufox", "--browser")
    assert "not a Camoufox build" in cli.fails("engine_missing", *opening, "firefox-esr")["error"]
    binary = build_named("firefox", tmp_path).options["browser"]
    (cli.home / "profiles/work/camoufox.json").write_text('{"format": 1, "os": "Linux"}')
    assert "camoufox.json was damaged" in cli.ok(*opening, binary)["notice"]
    cli.ok("close", "work")
    (cli.home / "profiles/work/camoufox.json").unlink()
    if not importlib.util.find_spec("maxminddb"):  # With it, the next step would ask a public service.
        assert "-m pip install 'camoufox[geoip]'" in cli.fails("engine_missing", *opening, binary, "--geoip")["hint"]
    Path(binary).write_text("#!/bin/sh\necho no libgtk >&2; exit 3\n")
    assert "no libgtk" in cli.fails("launch_failed", *opening, binary)["error"]


def test_doctor_tells_a_container_that_denies_namespaces_from_a_missing_helper(cli, tmp_path):
    said = "Failed to move to new namespace: PID namespaces supported, but failed: errno = Operation not permitted"
    (browser := tmp_path / "chromium").write_text(f'#!/bin/sh\n[ "$1" = --version ] || ! echo "{said}" >&2\n')
    browser.chmod(0o755)
    (problem,) = cli.ok("doctor", env={"CLOAKCTL_BROWSER": str(browser)})["problems"]
    assert said in problem["problem"] and "seccomp" in problem["fix"] and "chromium-sandbox" not in problem["fix"]
