"""Whether a browser could show a window."""

import os
import sys

from registry.errors import LaunchFailed


def require_display() -> None:
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise LaunchFailed("A window needs a display, and DISPLAY is not set.", "Open it with --no-headed.")
