"""Whether a snapshot's time grows in step with the page. `benchmarks.peers` compares it with other tools."""

import cloakctl
from benchmarks.harness import medians_ms, report, workplace
from benchmarks.peers import table

ELEMENTS_A_ROW = 7

with workplace() as site:
    profile = cloakctl.open("bench", create=True, allow_localhost=True)
    per_element = []
    for rows in (715, 7150):
        url = site.page(table(rows))
        first = medians_ms(3, lambda url=url: profile.navigate(url), lambda: profile.snapshot(max_bytes=0))[1]
        per_element.append(first / rows)
        print(f"First snapshot of {rows * ELEMENTS_A_ROW} elements: {first:.0f} ms")
    report("Time per element at 50,000 against 5,000", per_element[1] / per_element[0], 1.5, "x")
    url = site.page(table(200_000 // ELEMENTS_A_ROW))
    first = medians_ms(3, lambda: profile.navigate(url, timeout=300), lambda: profile.snapshot(timeout=300))[1]
    report("The first part of a page of 200,000 elements", first / 1000, 2, "s")
