"""The live view's page and files, and the page that a link shows once it has ended."""

import base64
import functools
import hashlib
import html
import re
from pathlib import Path
from string import Template

Served = tuple[bytes, dict[str, str]]  # A body and its headers.

_FOLDER = Path(__file__).with_name("live")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_ASK_AGAIN = "For a new link, ask whoever sent this one, or run `cloakctl handoff` with the profile's name."
_ENDINGS = {
    "done": ("good", "All done", "The login is saved and agents can carry on. You can close this page."),
    "matched": (
        "good",
        "That did it",
        "The page that was waited for has appeared, so agents can carry on. You can close this page.",
    ),
    "stopped": ("info", "Watching has ended", f"This link was switched off. {_ASK_AGAIN}"),
    "expired": ("warn", "Time is up", f"This link has expired. {_ASK_AGAIN}"),
    "closed": ("warn", "The browser was closed", f"Someone closed the profile. Its login is kept. {_ASK_AGAIN}"),
    "unknown": ("warn", "This link does not work", f"It ended a while ago, or was not copied whole. {_ASK_AGAIN}"),
    "foreign": (
        "warn",
        "This link does not work at this address",
        "Behind a tunnel or a proxy, run `cloakctl handoff` with `--public-url` and this address.",
    ),
}


def _headers(suffix: str, allowed: str = "") -> dict[str, str]:
    """Nothing but the view's own files may run, and no other page may frame or load them."""
    return {
        "Content-Type": f"{_TYPES[suffix]}; charset=utf-8",
        "Content-Security-Policy": (
            f"default-src 'none'; {allowed}img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
        ),
        "Cross-Origin-Resource-Policy": "same-origin",
        "Referrer-Policy": "no-referrer",
        "X-Content-Type-Options": "nosniff",
    }


@functools.cache
def _files() -> dict[str, str]:
    """Read together, so that an upgrade under a running keeper cannot mix two releases."""
    return {path.name: path.read_text("utf-8") for path in _FOLDER.iterdir() if path.suffix in _TYPES}


def page(base: str = "") -> Served:
    """`base` leads from the page's URL to its token's folder. It is relative, since a proxy may add a prefix."""
    markup = Template(_files()["view.html"]).substitute(base=html.escape(base))
    return markup.encode(), _headers(".html", "style-src 'self'; script-src 'self'; connect-src 'self'; ")


def asset(name: str) -> Served | None:
    return (_files()[name].encode(), _headers(Path(name).suffix)) if name in _files() else None


def ending(reason: str) -> dict[str, str]:
    """In the advice, commands are between backticks."""
    return dict(zip(("tone", "title", "advice"), _ENDINGS.get(reason, _ENDINGS["unknown"]), strict=True))


def ended_page(reason: str) -> Served:
    """It stands alone: with no valid token, it can load nothing."""
    words, style = ending(reason), _files()["theme.css"] + _files()["ended.css"]
    words["advice"] = re.sub("`(.*?)`", r"<code>\1</code>", html.escape(words["advice"]))
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    markup = Template(_files()["ended.html"]).substitute(words, style=style)
    return markup.encode(), _headers(".html", f"style-src 'sha256-{digest}'; ")
