"""The process that holds Playwright for a trace. It reads orders, one a line, and prints each one's number."""

import contextlib
import json
import sys

from playwright.sync_api import Error, sync_playwright


def main() -> None:
    with sync_playwright() as playwright:
        for number, line in enumerate(sys.stdin, 1):
            order = json.loads(line)
            if "connect" in order:
                context = playwright.chromium.connect_over_cdp(order["connect"], no_defaults=True).contexts[0]
                context.tracing.start(screenshots=True, snapshots=True)
            elif "step" in order:
                context.tracing.group(order["step"])
                with contextlib.suppress(Error, IndexError):  # Any action makes Playwright take the page's snapshot.
                    if order["look"]:
                        context.pages[0].evaluate("0")
                context.tracing.group_end()
            else:
                context.tracing.stop(path=order["save"])
            print(number, flush=True)


if __name__ == "__main__":
    main()
