"""What the bridge adds to a CDP round trip, beside the same Chromium's own debugging port."""

import json
import tempfile
import urllib.request
from pathlib import Path

import cloakctl
from benchmarks.harness import medians_ms, report, workplace
from tests.support.guests import Raw
from tests.support.plain_browser import debugging_port, plain_chromium
from tests.support.waiting import until

LARGE = "x" * 20_000_000

with (
    workplace(),
    tempfile.TemporaryDirectory() as folder,
    plain_chromium(Path(folder), "--headless", "--remote-debugging-port=0", "about:blank"),
    urllib.request.urlopen(f"http://127.0.0.1:{debugging_port(Path(folder))}/json/version") as about,
    Raw(json.load(about)["webSocketDebuggerUrl"], compression=None) as direct,
    Raw(cloakctl.open("bench", create=True).attach()["wsEndpoint"]) as bridged,
):
    until(direct.pages)
    ours, theirs = bridged.attach(), direct.attach()
    through, plain = medians_ms(3000, lambda: bridged.evaluate(ours, "1"), lambda: direct.evaluate(theirs, "1"))
    report("Added to a round trip", through - plain, 0.5, " ms", f"{through:.2f} ms against {plain:.2f} ms")
    report("Bytes lost of a 20 MB message, both ways", len(LARGE) - len(bridged.evaluate(ours, f"'{LARGE}'")), 0, "")
