"""Other people's JavaScript that the tests run against, pinned in tests/package.json."""

from pathlib import Path

from tests.support.site import Response

NODE_MODULES = Path(__file__).parents[1] / "node_modules"


def serve(site, path):
    """Serve a file of an npm package, and return its URL."""
    kind = "text/css" if path.endswith(".css") else "text/javascript"
    return site.route(f"/npm/{path}", Response((NODE_MODULES / path).read_bytes(), type=f"{kind}; charset=utf-8"))
