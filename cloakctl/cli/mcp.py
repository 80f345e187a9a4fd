"""`cloakctl-mcp`, which is `cloakctl mcp`."""

import sys

from cloakctl.agents.environment import drop_unresolved
from cloakctl.cli.hot import run_in_full


def main() -> None:
    drop_unresolved()
    flags = sys.argv[1:]
    run_in_full(flags if flags == ["--version"] else ["mcp", *flags], None)
