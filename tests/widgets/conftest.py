"""Widgets from their makers' npm packages. Each page's `truth()` asks the widget's own API."""

import functools
import mimetypes
import subprocess
from pathlib import Path

import pytest

from tests.support.npm import NODE_MODULES
from tests.support.site import Response

PAGES = Path(__file__).with_name("pages")
MONACO = "monaco-editor/min/vs"


@pytest.fixture(scope="session")
def bundle(tmp_path_factory):
    @functools.cache
    def build(name):
        folder, (entry,) = tmp_path_factory.mktemp(name), PAGES.glob(f"{name}.js*")
        options = ["--bundle", "--minify", "--jsx=automatic", "--log-level=error", f"--outdir={folder}"]
        options.append("--tsconfig-raw={}")  # Ours would make the widgets strict, which breaks Select2's search.
        subprocess.run([NODE_MODULES / ".bin/esbuild", entry, *options], check=True)
        return sorted(folder.iterdir())

    return build


def _serve(site, path, file):
    kind = mimetypes.guess_type(file)[0]
    return site.route(path, lambda _: Response(file.read_bytes(), type=f"{kind}; charset=utf-8"))


@pytest.fixture
def widget(page, site, bundle):
    """Load `pages/NAME`. The test fails if it touched one of the decoys."""

    def load(name):
        name, _, variant = name.partition("?")
        html = "<body>"
        if name == "monaco":
            for file in (NODE_MODULES / MONACO).rglob("*.*"):
                _serve(site, f"/npm/{file.relative_to(NODE_MODULES)}", file)
            html += f"<script src=/npm/{MONACO}/loader.js></script>"
        for file in bundle(name):
            url = _serve(site, f"/{file.name}", file)
            html += f"<link rel=stylesheet href={url}>" if file.suffix == ".css" else f"<script src={url}></script>"
        page.navigate(f"{site.page(html)}?{variant}")
        page.wait(fn="!!window.truth && document.querySelectorAll('body > div *').length > 2", timeout=60)
        return page

    yield load
    assert page.exec("decoyTouches()")["value"] == 0
