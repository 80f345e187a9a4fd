"""`cloakctl-mcp`, which is `cloakctl mcp`."""

import sys

from cloakctl.cli.hot import run_in_full


def main() -> None:
    flags = sys.argv[1:]
    run_in_full(flags if flags == ["--version"] else ["mcp", *flags], None)
