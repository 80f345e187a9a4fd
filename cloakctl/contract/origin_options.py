"""The options of `open` that hold for one origin: `--header` and `--permission`."""

import re
from dataclasses import dataclass, field

from cloakctl.contract.network_rules import endpoint_of, literal_address
from registry.errors import Usage

# As `navigator.permissions` names them.
PERMISSIONS = (
    *("geolocation", "notifications", "camera", "microphone", "clipboard-read", "clipboard-write"),
    *("midi", "persistent-storage", "idle-detection", "local-fonts", "window-management"),
)
_ORIGIN = re.compile(r"https?://([a-z0-9_.-]+|\[[0-9a-f:.]+])(:\d+)?/?")
_HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+):[ \t]*([ -~]+)", re.ASCII)
# Chromium refuses these, or writes them itself.
_BROWSERS_OWN = re.compile(
    "host|content-length|connection|keep-alive|te|trailer|transfer-encoding|upgrade|(set-)?cookie2?|referer|origin"
    "|proxy-.*|sec-.*|x-(http-)?method(-override)?",
    re.IGNORECASE,
)
_SECRET_NAME = re.compile("auth|token|key|secret|pass|session", re.IGNORECASE)
_PLAIN_WORD = re.compile("[A-Za-z]{1,11}")
MAX_HEADER_CHARS = 16_384


def _origin_and_rest(text: str, option: str, example: str) -> tuple[str, str]:
    """The origin is spelled as the browser does. The error quotes nothing, since a misplaced word may be the secret."""
    given, rest, *_ = *text.strip().split(maxsplit=1), "", ""
    try:
        host, port = endpoint_of(given.lower())
    except Usage:
        host, port = "", 0
    if not (host and rest and _ORIGIN.fullmatch(given.lower())):
        hint = f"Write it like --{option} 'https://example.com {example}', with no path or wildcard."
        raise Usage(f"--{option} takes an origin, a space and the {option}.", hint, field=option)
    scheme = given.lower().partition(":")[0]
    host = f"[{literal_address(host) or host}]" if ":" in host else host
    return f"{scheme}://{host}" + f":{port}" * (port != (443 if scheme == "https" else 80)), rest


@dataclass(frozen=True)
class OriginHeader:
    origin: str
    name: str
    value: str = field(repr=False)

    @classmethod
    def parse(cls, text: str) -> "OriginHeader":
        origin, header = _origin_and_rest(text, "header", "Authorization: Bearer …")
        if len(header) > MAX_HEADER_CHARS or not (found := _HEADER.fullmatch(header)):
            hint = f"Give one line of at most {MAX_HEADER_CHARS} ASCII characters, with a value."
            raise Usage(f"The --header for {origin} is not `Name: value`.", hint, field="header")
        if _BROWSERS_OWN.fullmatch(found[1]):
            hint = "Leave it out. For a cookie, use `cookies set`."
            raise Usage(f"The browser sets the {found[1]} header itself.", hint, field="header")
        return cls(origin, found[1], found[2])

    def spelled(self) -> str:
        return f"{self.origin} {self.name}: {self.value}"

    @property
    def secrets(self) -> list[str]:
        """Also without a scheme such as Bearer. Masking a word like `staging` would only garble pages and URLs."""
        if _SECRET_NAME.search(self.name):
            return [self.value, self.value.split()[-1]]
        return [] if _PLAIN_WORD.fullmatch(self.value) else [self.value]


def parse_permission(text: str) -> tuple[str, str]:
    origin, name = _origin_and_rest(text, "permission", "geolocation")
    if name.lower() not in PERMISSIONS:
        hint = f"Choose one of: {', '.join(PERMISSIONS)}."
        raise Usage(f"There is no permission {name[:80]!r}.", hint, field="permission")
    return origin, name.lower()
