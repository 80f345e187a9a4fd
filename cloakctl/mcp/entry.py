"""`cloakctl-mcp`, which is `cloakctl mcp`."""

import sys

from cloakctl.cli.main import run


def main() -> None:
    flags = sys.argv[1:]
    sys.exit(run(flags if flags == ["--version"] else ["mcp", *flags]))
