"""Full snapshots of a table, beside agent-browser."""

import cloakctl
from benchmarks.harness import CLOAKCTL, agent_browser, medians_ms, report, run, workplace


def cells(row: int) -> list[str]:
    return [f"{1000 + row}", f"Customer {row}", f"user{row}@example.com", f"${row * 7}.50"]


def table(rows: int) -> str:
    body = "".join(f"<tr><td>{'<td>'.join(cells(row))}<td><button>Edit</button>" for row in range(rows))
    return f"<table><tr><th>Order<th>Name<th>Email<th>Total<th>Action{body}</table>"


def ours() -> str:
    return run(CLOAKCTL, "snapshot", "bench", "--max-bytes", "0")


with workplace() as site, agent_browser() as peer:
    profile = cloakctl.open("bench", create=True, allow_localhost=True)
    for rows, rounds, limit in ((200, 11, 0.7), (2000, 3, 0.5)):
        url = site.page(table(rows))
        profile.navigate(url)
        peer("open", url)
        mine, theirs = medians_ms(rounds, ours, lambda: peer("snapshot"))
        report(f"{rows} rows, time against agent-browser", mine / theirs, limit, "x", f"{mine:.0f} ms, {theirs:.0f} ms")
        if rows == 200:
            text, size = ours(), len(peer("snapshot").encode())
            report("200 rows, bytes", len(text.encode()) / size, 0.4, "x", f"{len(text.encode())} B, {size} B")
            report("200 rows, cells lost", sum(cell not in text for row in range(rows) for cell in cells(row)), 0, "")
    per_element = []
    for rows in (715, 7150):  # Seven elements a row.
        url = site.page(table(rows))
        first = medians_ms(2, lambda url=url: profile.navigate(url), lambda: profile.snapshot(max_bytes=0))[1]
        per_element.append(first / rows)
        print(f"First snapshot of {rows * 7} elements: {first:.0f} ms")
    report("Time per element at 50,000 against 5,000", per_element[1] / per_element[0], 1.5, "x")
