"""With no guest attached, a site sees what it would see of the same browser started by hand."""

import json
import shutil
from pathlib import Path

import pytest

import cloakctl
from tests.support import npm
from tests.support.plain_browser import plain_chromium
from tests.support.site import Response
from tests.support.waiting import until

PLACES = ("page", "frame", "worker", "shared", "service")


@pytest.fixture
def probe(site):
    """The URL of a page that reports its signals once it has loaded, or when its button is clicked."""

    def headers(request):
        told = {
            k.lower(): v for k, v in request.headers.items() if k.lower().startswith(("user-", "sec-ch", "accept-l"))
        }
        return Response(json.dumps(told), type="application/json")

    site.route("/headers", headers)
    site.route("/report", "")
    site.route("/signals.js", Response(Path(__file__).with_name("signals.js").read_text(), type="text/javascript"))
    frame = site.page("<script src=/signals.js></script>", other_site=True)
    body = f"<script src=/signals.js></script><button onclick=report()>Report</button><iframe src={frame}></iframe>"
    asks_for_hints = [("Accept-CH", "Sec-CH-UA-Full-Version-List, Sec-CH-UA-Arch")]
    return site.route("/probe", Response(f"<body onload='location.hash && report()'>{body}", headers=asks_for_hints))


def reported(site):
    report = until(lambda: site.hits("/report"), 40)[0]
    site.requests.remove(report)
    return json.loads(report.body)


def signals(profile, site, probe):
    """After the verbs that an agent would have used on the page."""
    profile.navigate(probe)
    profile.snapshot()
    profile.exec("1")
    profile.console()
    profile.act("click", role="button")
    return reported(site)


def test_it_matches_the_same_browser_started_by_hand(display, home, site, probe, tmp_path):
    with plain_chromium(tmp_path / "by-hand", f"{probe}#now"):
        by_hand = reported(site)
    ours = signals(cloakctl.open("work", home=home, create=True, allow_localhost=True), site, probe)
    for place in (*PLACES, "browser"):
        assert ours[place] == by_hand[place], place
    assert ours["page"]["webdriver"] is False and not ours["page"]["inspected"]
    assert "Headless" not in str(ours) + str([request.headers.items() for request in site.requests])
    sizes = ours["sizes"]
    assert 0 < sizes["innerWidth"] <= sizes["outerWidth"] <= sizes["width"]
    assert 0 < sizes["innerHeight"] < sizes["outerHeight"] <= sizes["height"]


def test_the_probe_would_notice(home, site, probe):
    plain = cloakctl.open("work", home=home, create=True, allow_localhost=True, stealth=False)
    plain.trace("start")  # Playwright enables the Runtime domain.
    seen = signals(plain, site, probe)["page"]
    assert seen["webdriver"] and seen["inspected"] and "HeadlessChrome" in seen["userAgent"]


def test_the_headless_shell_does_not_name_itself(home, site, probe):
    shell = shutil.which("chromium-headless-shell")
    seen = signals(cloakctl.open("work", home=home, create=True, allow_localhost=True, browser=shell), site, probe)
    for place in ("page", "frame", "worker"):
        assert "Headless" not in str(seen[place]) and len(seen[place]["hints"]["fullVersionList"]) == 2, place
    assert not any("Headless" in seen[place]["userAgent"] + seen[place]["headers"]["user-agent"] for place in PLACES)
    assert seen["page"]["webdriver"] is False


def test_the_identity_is_the_same_at_every_launch(display, home, site, probe, cli):
    def identity(*flags, **env):
        cli.ok("open", "work", "--create", "--allow-localhost", *flags, env=env)
        seen = signals(cloakctl.Profile("work", home=home), site, probe)
        cli.ok("close", "work")
        told = {place: [seen[place][key] for key in ("userAgent", "languages", "timeZone")] for place in PLACES}
        sizes = [seen["sizes"][key] for key in ("width", "height", "outerWidth", "outerHeight")]
        return told, seen["page"]["locale"], seen["page"]["headers"]["accept-language"], sizes

    first = identity(LANG="de_DE.UTF-8", TZ="Europe/Berlin")
    assert first[0]["service"][1:] == [["de-DE", "de"], "Europe/Berlin"] and first[1:3] == ("de-DE", "de-DE,de;q=0.9")
    assert identity("--headed", LANG="C", TZ="UTC") == first
    assert identity("--no-headed", LANG="fr_FR.UTF-8", TZ="Asia/Tokyo") == first
    assert identity("--locale", "ja_jp", "--timezone", "Asia/Tokyo")[0]["page"][1:] == [["ja-JP", "ja"], "Asia/Tokyo"]
    cli.fails("usage", "open", "work", "--timezone", "Mars/Olympus")
    cli.fails("usage", "open", "work", "--locale", "German")


def test_bot_detectors_find_no_automation(page, site):
    botd, scanner = (
        npm.serve(site, path) for path in ("@fingerprintjs/botd/dist/botd.esm.js", "fpscanner/dist/fpScanner.es.js")
    )
    site.route("/report", "")
    page.navigate(
        site.page(f"""<button>Scan</button><script type=module>
        import {{ load }} from '{botd}';
        import Scanner from '{scanner}';
        document.querySelector('button').onclick = async () => {{
          const detector = await load({{ monitoring: false }});
          const verdict = detector.detect();
          const scan = await new Scanner().collectFingerprint({{ encrypt: false }});
          const body = JSON.stringify([verdict, detector.getDetections(), scan.fastBotDetectionDetails]);
          fetch('/report', {{ method: 'POST', body }});
        }};
        </script>""")
    )
    page.act("click", role="button")
    verdict, by_botd, by_scanner = reported(site)
    assert len(by_botd) > 10 and len(by_scanner) > 10
    assert verdict == {"bot": False}, [name for name, found in by_botd.items() if found["bot"]]
    of_the_machine = {"hasSwiftshaderRenderer", "hasUTCTimezone"}  # It may have no GPU, and be set to UTC.
    assert {name for name, found in by_scanner.items() if found["detected"]} <= of_the_machine


@pytest.mark.parametrize(
    "trap",
    [
        "<button onclick='print()'>Trap</button>",
        "<input type=file aria-label=Trap>",
        "<input type=color aria-label=Trap>",
        "<select aria-label=Trap><option>a<option>b</select>",
        "<a href='mailto:a@example.com'>Trap</a>",
        "<button onclick='Notification.requestPermission()'>Trap</button>",
        "<button onclick='document.body.requestFullscreen()'>Trap</button>",
    ],
)
def test_the_browsers_own_prompts_do_not_block_a_page_that_nobody_sees(show, trap):
    page = show(f"{trap}<button onclick='note(1)' style='margin: 300px'>After</button>")
    page.act("click", name="Trap")
    page.act("click", name="After", button="right")
    page.act("click", name="After")
    assert page.exec("notes")["value"] == [1]


def test_a_basic_auth_challenge_is_a_401(page, site):
    url = site.route("/basic", Response("<p>who?</p>", 401, [("WWW-Authenticate", "Basic realm=x")]))
    assert page.navigate(url)["httpRecovery"]["kind"] == "unauthorized"


def test_a_click_that_the_browsers_password_prompt_swallows_is_no_success(show, site):
    site.route("/basic", Response("", 401, [("WWW-Authenticate", "Basic realm=x")]))
    page = show("<button onclick='fetch(`/basic`)'>Ask</button><button onclick='note(1)'>After</button>")
    page.act("click", name="Ask")
    with pytest.raises(cloakctl.NoEffect, match="never reached the page") as caught:
        page.act("click", name="After")
    assert "about:blank" in caught.value.hint and page.exec("notes")["value"] == []
    here = page.exec("location.href")["value"]
    page.navigate("about:blank")
    page.navigate(here)
    page.act("click", name="After")
    assert page.exec("notes")["value"] == [1]
