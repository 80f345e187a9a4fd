"""The options of `open`, which a profile remembers. None means not given."""

import functools
import re
from dataclasses import asdict, dataclass, fields, replace
from typing import Annotated, Any, Literal

from cloakctl.contract.gates import Gate
from cloakctl.contract.network_rules import ALLOW_FILE_ACCESS, NetworkRules, endpoint_of, navigable_url
from cloakctl.contract.origin_options import OriginHeader, parse_permission
from cloakctl.contract.params import Arg
from cloakctl.contract.proxy_url import Proxy
from registry.errors import Usage

# `--browser-arg` values that cloakctl carries out itself, on every engine.
ALLOW_PRIVATE_NETWORK = "--allow-private-network"

# Flags that would open a second way in, go around the network policy, or move or re-encrypt the login.
_RESERVED_FLAGS = (
    "remote-debugging",
    "remote-allow-origins",
    "proxy",
    "no-proxy-server",
    "host-resolver-rules",
    "host-rules",
    "user-data-dir",
    "profile-directory",
    "password-store",
    "incognito",
    "guest",
    "temp-profile",
)
_NAME = r"[a-z0-9_-]+(\.[a-z0-9_-]+)*\.?"
_IPV6 = r"[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*"
_HOST_PATTERN = re.compile(rf"(\*\.)?{_NAME}|\[?{_IPV6}\]?")
_ORIGIN = re.compile(rf"(http|ws)s?://({_NAME}|\[{_IPV6}\])(:\d+)?/?")


@dataclass(frozen=True)
class OpenOptions:
    engine: Annotated[str | None, Arg("The engine. A profile keeps the one that it first opened with.")] = None
    browser: Annotated[str | None, Arg("The browser binary: a path, or a name on PATH.", gate=Gate.LAUNCH)] = None
    headed: Annotated[bool | None, Arg("Show a window. On a live profile it restarts with login and tabs kept.")] = None
    browser_arg: Annotated[list[str] | None, Arg("A browser flag; '' forgets them all.", gate=Gate.LAUNCH)] = None
    allow_localhost: Annotated[bool | None, Arg("Let pages reach this machine.")] = None
    allow_private_network: Annotated[bool | None, Arg("Let pages reach this machine and private networks.")] = None
    allowed_hosts: Annotated[list[str] | None, Arg("Reach only these hosts and their subdomains; '' lifts it.")] = None
    allowed_origins: Annotated[list[str] | None, Arg("Reach only these origins; '' lifts it.")] = None
    idle: Annotated[float | None, Arg("Sleep after this many seconds without a call; 0 never sleeps.", min=0)] = None
    stealth: Annotated[bool | None, Arg("Look like the same browser started by hand. On by default.")] = None
    locale: Annotated[str | None, Arg("The language that sites see, such as de-DE.")] = None
    timezone: Annotated[str | None, Arg("The time zone that sites see, such as Europe/Berlin.")] = None
    os: Annotated[Literal["windows", "macos", "linux"] | None, Arg("Camoufox: the system to present.")] = None
    humanize: Annotated[bool | None, Arg("Camoufox: move the pointer as a person does.")] = None
    geoip: Annotated[bool | None, Arg("Camoufox: take place, locale and time zone from the exit address.")] = None
    proxy: Annotated[
        str | None, Arg("An http, https or socks5 proxy URL; '' forgets it.", gate=Gate.LAUNCH, secret=True)
    ] = None
    proxy_env: Annotated[str | None, Arg("Take --proxy from this variable.", gate=Gate.LAUNCH, env_for="proxy")] = None
    endpoint: Annotated[str | None, Arg("Drive a remote browser at this CDP URL.", gate=Gate.LAUNCH, secret=True)] = (
        None
    )
    endpoint_header: Annotated[
        list[str] | None, Arg("`Name: value` for the endpoint.", gate=Gate.LAUNCH, secret=True)
    ] = None
    ephemeral: Annotated[bool | None, Arg("Delete the profile at `close`. Only for a new profile.")] = None
    extension: Annotated[
        list[str] | None, Arg("The folder of an unpacked extension; '' forgets them all.", gate=Gate.LAUNCH)
    ] = None
    # Given as paths, and remembered as the certificates themselves.
    ca_cert: Annotated[
        list[str] | None, Arg("Also trust the CA in this PEM or DER file; '' forgets them all.", gate=Gate.LAUNCH)
    ] = None
    header: Annotated[
        list[str] | None,
        Arg("`ORIGIN Name: value`, sent to that origin alone; '' forgets them all.", gate=Gate.IMPORT, secret=True),
    ] = None
    header_env: Annotated[
        str | None, Arg("Take --header from this variable, one a line.", gate=Gate.IMPORT, env_for="header")
    ] = None
    permission: Annotated[
        list[str] | None, Arg("`ORIGIN NAME`: grant it, such as geolocation; '' forgets them all.", gate=Gate.LAUNCH)
    ] = None

    @classmethod
    def from_document(cls, document: dict[str, Any]) -> "OpenOptions":
        return cls(**{item.name: document.get(item.name) for item in fields(cls)})

    def document(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}

    def tidied(self) -> "OpenOptions":
        """Checked, and in the one spelling that is stored and compared."""
        tidy = replace(
            self,
            browser_arg=self.browser_arg and [flag for flag in self.browser_arg if flag],
            allowed_hosts=_split(self.allowed_hosts),
            allowed_origins=_split(self.allowed_origins),
            proxy_env=None,  # The dispatcher has read it into `proxy`.
            header=self.header and [each.spelled() for each in self.origin_headers],
            header_env=None,
            permission=self.permission and [" ".join(parse_permission(each)) for each in self.permission if each],
        )
        for flag in tidy.browser_arg or ():
            if not flag.startswith("-") or flag == "--" or flag.lstrip("-").lower().startswith(_RESERVED_FLAGS):
                raise Usage(
                    f"--browser-arg cannot be {flag.partition('=')[0]!r}.",
                    "Give one flag, like --browser-arg=--lang=de. Debugging, proxy and storage flags are reserved.",
                    field="browser_arg",
                )
        for host in tidy.allowed_hosts or ():
            if not _HOST_PATTERN.fullmatch(host):
                hint = "Write it like example.com, in punycode if need be. For one port, `open` has --allowed-origins."
                raise Usage(f"{host!r} is not a host name.", hint, field="allowed_hosts")
        for origin in tidy.allowed_origins or ():
            if not _ORIGIN.fullmatch(origin):  # A path would look like a limit, and be none.
                hint = "Write it like https://example.com:8443, with no path or wildcard (punycode for other scripts)."
                raise Usage(f"{origin[:200]!r} is not an origin.", hint, field="allowed_origins")
            endpoint_of(origin)
        if tidy.proxy:
            Proxy.parse(tidy.proxy)
            if tidy.endpoint:
                raise Usage("--proxy cannot apply to a remote browser.", "Set the proxy where that browser is started.")
        return tidy

    def updated(self, given: "OpenOptions") -> "OpenOptions":
        return replace(self, **given.document())

    def differences(self, given: "OpenOptions") -> list[str]:
        """The names of the given options that these do not match. Unset, false, zero and empty are alike."""
        return [name for name, value in given.document().items() if (value or None) != (getattr(self, name) or None)]

    @functools.cached_property
    def network(self) -> NetworkRules:
        private = bool(self.allow_private_network) or ALLOW_PRIVATE_NETWORK in (self.browser_arg or ())
        hosts, origins = self.allowed_hosts or [], self.allowed_origins or []
        return NetworkRules(bool(self.allow_localhost), private, hosts, origins, self.allow_files)

    def checked_url(self, profile: str, text: str) -> str:
        """Refuse what the policy rules out by name, before the tab leaves the page that it is on."""
        url = navigable_url(text, self.allow_files, profile)
        if url.lower().startswith("http"):
            self.network.check_name(profile, *endpoint_of(url))
        return url

    @property
    def origin_headers(self) -> list[OriginHeader]:
        return [OriginHeader.parse(each) for each in self.header or () if each]

    @property
    def allow_files(self) -> bool:
        return ALLOW_FILE_ACCESS in (self.browser_arg or ())

    @property
    def engine_flags(self) -> list[str]:
        return [flag for flag in self.browser_arg or () if flag not in (ALLOW_PRIVATE_NETWORK, ALLOW_FILE_ACCESS)]


def _split(values: list[str] | None) -> list[str] | None:
    return values and [part.strip().lower() for value in values for part in value.split(",") if part.strip()]
