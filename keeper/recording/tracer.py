"""The process that holds Playwright for a trace. It reads commands, one a line, and prints each one's number."""

import contextlib
import json
import sys

from playwright.sync_api import Error, sync_playwright


def main() -> None:
    with sync_playwright() as playwright:
        for number, line in enumerate(sys.stdin, 1):
            command = json.loads(line)
            if "connect" in command:
                context = playwright.chromium.connect_over_cdp(command["connect"], no_defaults=True).contexts[0]
                context.tracing.start(screenshots=True, snapshots=True)
            elif "step" in command:
                context.tracing.group(command["step"])
                with contextlib.suppress(Error, IndexError):  # Any action makes Playwright take the page's snapshot.
                    if command["look"]:
                        context.pages[0].evaluate("0")
                context.tracing.group_end()
            else:
                context.tracing.stop(path=command["save"])
            print(number, flush=True)


if __name__ == "__main__":
    main()
