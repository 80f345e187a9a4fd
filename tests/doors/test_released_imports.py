"""Every module and public name of the last release can still be imported. `released_names.txt` lists them."""

import subprocess
import sys
from pathlib import Path

NAMES = Path(__file__).with_name("released_names.txt")

# Type variables, and parts of the keeper's own process that nothing replaces. No caller could use them.
DELETED = {
    "keeper.drivers.cdp.features": "Made BROWSER_FEATURES PAGE_FEATURES EAGER_PAGE_FEATURES provides load_features",
    "keeper.drivers.cdp.scratch": "visit",
    "keeper.drivers.playwright.browser": "Value",
    "keeper.drivers.playwright.page": "Value",
    "keeper.engines.chromium_store": "was_written",
    "keeper.page.survey": "Value",
    "keeper.tabs.visits": "Visits",
    "registry.journal": "Restore",
}


def run(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_each_is_still_there():
    rows = [
        [module, *(name for name in names if name not in DELETED.get(module, "").split())]
        for module, *names in map(str.split, NAMES.read_text().splitlines())
    ]
    run(
        "\n".join(
            f"from {module} import {', '.join(names)}" if names else f"import {module}" for module, *names in rows
        )
    )


def test_an_old_path_gives_the_very_same_objects():
    assert run(
        "import cloakctl.core.call as old, cloakctl.contract.call as new\n"
        "from cloakctl.core import catalog\n"
        "from registry.shelf import Shelf\n"
        "print(old is new, catalog.__name__, Shelf.__name__)"
    ).split() == ["True", "cloakctl.contract.catalog", "EntryStore"]
