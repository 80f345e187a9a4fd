"""How long a key press takes to show in the live view's picture, on loopback, and a stall to be announced."""

import contextlib
import statistics
import time

import cloakctl
from benchmarks.harness import report, workplace
from tests.support.person import Person, Tunnel, own_browser

KEYS = 40
# Each key that the field takes flips a corner of the page between black and white.
PAGE = """<input autofocus style='margin: 80px' oninput="corner.style.background = value.length % 2 ? '#000' : '#fff'">
<div id=corner style='position: fixed; inset: 0; width: 60px; height: 60px'></div>"""
# On the view's own clock: from its keydown until it has drawn a picture with the corner flipped.
STOPWATCH = """() => {
  const canvas = document.querySelector('canvas');
  const probe = new OffscreenCanvas(1, 1).getContext('2d', { willReadFrequently: true });
  let pressedAt;
  window.times = [];
  addEventListener('keydown', (event) => (pressedAt = event.timeStamp), true);
  new MutationObserver(() => {
    const drawnAt = performance.now();
    probe.drawImage(canvas, 20, 20, 1, 1, 0, 0, 1, 1);
    const isBlack = probe.getImageData(0, 0, 1, 1).data[0] < 128;
    if (isBlack === (times.length % 2 === 0)) times.push(drawnAt - pressedAt);
  }).observe(canvas, { attributeFilter: ['data-pictures'] });
}"""

with workplace() as site, own_browser() as browser:
    profile = cloakctl.open("bench", create=True, allow_localhost=True, url=site.page(PAGE))
    person = Person(browser, profile, profile.handoff()["url"])
    person.view.evaluate(STOPWATCH)
    for pressed in range(1, 2 * KEYS + 1):
        if pressed == KEYS + 1:
            cloakctl.Client().skill_record("bench", profile="bench")
        person.keyboard.press("a")
        person.waits_for(lambda: person.view.evaluate("times.length") == pressed)  # noqa: B023
        person.view.wait_for_timeout(100)  # A fast typist's pace.
    times = person.view.evaluate("times")
    for what, taken in (("From a key to its picture", times[:KEYS]), ("The same, while recording", times[KEYS:])):
        report(what, statistics.median(taken), 100, " ms", f"nine in ten within {sorted(taken)[KEYS * 9 // 10]:.0f} ms")

    with contextlib.closing(Tunnel()) as tunnel:
        link = profile.handoff(public_url=f"http://127.0.0.1:{tunnel.port}")
        tunnel.target = link["port"]
        far = Person(browser, profile, link["url"])
        tunnel.flowing.clear()
        began = time.monotonic()
        far.waits_for(far.view.locator("#trouble").is_visible)
        report("Until the view says that it has stalled", time.monotonic() - began, 3, " s")
