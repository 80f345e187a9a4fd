"""Turns a profile's pinned identity into Playwright's launch options.

It runs as a process of its own, because the `camoufox` package is far heavier than a keeper. It reads a config from
standard input, and writes `{"options": …}` or `{"failure": …}`.
"""

import contextlib
import copy
import os
import sys
import warnings
from pathlib import Path
from typing import Any

import orjson

from cloakctl.contract.extras import install_hint
from cloakctl.engines.discovery import has_fingerprint_model
from registry.errors import BadFormat, CloakError, EngineMissing, LaunchFailed, Network, Usage
from registry.files import read_json, write_json
from registry.hints import Hint, command

FORMAT = 1
_DRAWS = 5


def prepare(config: dict[str, Any]) -> dict[str, Any]:
    from camoufox.fingerprints import get_random_preset

    path, system = Path(config["identity"]), config["os"]
    pinned = read_identity(path) if path.exists() else None
    settings = _settings(config)
    if pinned and system in (None, pinned["os"]):
        return _launch_options(settings, pinned)
    system = system or ("macos" if sys.platform == "darwin" else "linux")
    version = settings["ff_version"]
    for draws_left in reversed(range(_DRAWS)):
        drawn = {"format": FORMAT, "os": system, "preset": get_random_preset(os=system, ff_version=version)}
        try:
            options = _launch_options(settings, drawn)
            break
        except ValueError:  # Camoufox has no WebGL data for some presets.
            if not draws_left:
                raise
    write_json(path, drawn)
    return options


def read_identity(path: Path) -> dict[str, Any]:
    pinned = read_json(path, FORMAT)
    if pinned.get("os") not in ("windows", "macos", "linux") or not isinstance(pinned.get("preset"), dict):
        raise BadFormat(f"{path} lacks a known `os` or a `preset`.", "Restore it, or delete it to draw a new identity.")
    return pinned


def _settings(config: dict[str, Any]) -> dict[str, Any]:
    from camoufox.addons import DefaultAddons
    from camoufox.utils import resolve_verstr

    spoofs_webgl = "webGl:renderer" in config["properties"]
    if spoofs_webgl and not has_fingerprint_model():  # The package would download it now.
        hint = Hint("Run ", command("install", engine="camoufox"), ".")
        raise EngineMissing("Camoufox's fingerprint model is not installed.", hint)
    env = dict(os.environ)
    # What the package still fetches, such as the database for --geoip, goes the way that the profile's traffic does.
    os.environ |= dict.fromkeys(("http_proxy", "https_proxy"), config["httpProxy"])
    return {
        "executable_path": config["binary"],
        # It reads the application.ini beside the path that it is given, which on macOS is not beside the program.
        "ff_version": resolve_verstr(Path(config["resources"], "application.ini")).partition(".")[0],
        "env": env,
        "firefox_user_prefs": config["preferences"],  # It copies them into CAMOU_PREFS_*, which apply at startup.
        "headless": config["headless"],
        "virtual_display": config["virtualDisplay"],
        "config": {"timezone": config["timezone"]} if config["timezone"] else {},
        "locale": config["locale"],
        "humanize": config["humanize"],
        "geoip": config["geoip"] and _exit_address(config["proxy"]),
        "block_webgl": not spoofs_webgl,  # Or it would show the real graphics card.
        "exclude_addons": list(DefaultAddons),  # An ad blocker changes pages, and would be downloaded at launch.
        "main_world_eval": True,
        "enable_cache": True,  # Back and forward need it.
        "i_know_what_im_doing": True,
    }


def _launch_options(settings: dict[str, Any], identity: dict[str, Any]) -> dict[str, Any]:
    from camoufox.exceptions import LocaleError
    from camoufox.utils import STOCK_MEDIA_DEFAULTS, launch_options

    try:
        options = launch_options(**copy.deepcopy(settings), os=identity["os"], fingerprint_preset=identity["preset"])
    except LocaleError as error:
        raise Usage(f"Camoufox does not know that locale: {error}", "Write it like de-DE.", field="locale") from None
    return {**STOCK_MEDIA_DEFAULTS, **options}


def _exit_address(proxy: str) -> str:
    """Asked through the egress proxy, so that it is the address that sites see."""
    from camoufox.exceptions import InvalidIP, NotInstalledGeoIPExtra
    from camoufox.geolocation import geoip_allowed
    from camoufox.ip import public_ip

    try:
        geoip_allowed()
        return public_ip(proxy)
    except NotInstalledGeoIPExtra:
        hint = install_hint("geoip", "camoufox[geoip]") + " Or open it with --no-geoip."
        raise EngineMissing("--geoip needs Camoufox's geoip extra.", hint) from None
    except InvalidIP:
        hint = "Check the proxy and the allowed hosts, or use --no-geoip with --locale and --timezone."
        raise Network("--geoip could not learn the exit address.", hint) from None


def main() -> None:
    config = orjson.loads(sys.stdin.buffer.read())
    warnings.simplefilter("ignore")
    try:
        with open(os.devnull, "w") as nowhere, contextlib.redirect_stdout(nowhere):  # It prints its settings.
            outcome = {"options": prepare(config)}
    except CloakError as error:
        outcome = {"failure": error.document()}
    except Exception as error:
        install = command("install", engine="camoufox")
        hint = Hint(
            "With --geoip, check the proxy and the allowed hosts: it downloads a database. Else run ", install, "."
        )
        outcome = {"failure": LaunchFailed(f"Camoufox could not make an identity: {error}", hint).document()}
    sys.stdout.buffer.write(orjson.dumps(outcome, default=str))


if __name__ == "__main__":
    main()
