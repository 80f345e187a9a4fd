"""How long `cloakctl import` takes for 3,000 cookies, into an open profile. Run `python -m benchmarks.imports`."""

import itertools
import json
import os
import time
from pathlib import Path

import cloakctl
from benchmarks.harness import CLOAKCTL, medians_ms, report, run, workplace

COOKIES = 3000


def main() -> None:
    with workplace():
        cloakctl.open("work", create=True)
        path = Path(os.environ["CLOAKCTL_HOME"]).with_name("cookies.txt")
        rounds, expires = itertools.count(), int(time.time()) + 86400

        def import_new_values() -> None:
            value = f"{next(rounds):040}"
            rows = (f".site{n // 10}.test\tTRUE\t/\tTRUE\t{expires}\tc{n}\t{value}\n" for n in range(COOKIES))
            path.write_text("".join(rows))
            assert json.loads(run(CLOAKCTL, "--json", "import", "work", f"file:{path}"))["imported"] == COOKIES

        (taken,) = medians_ms(5, import_new_values)
        report(f"import of {COOKIES:,} cookies, whole command", taken / 1000, 2, "s")


if __name__ == "__main__":
    main()
