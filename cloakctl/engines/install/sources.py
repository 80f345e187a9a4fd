"""Where each engine's build comes from, and the digest that its publisher gives for it."""

import os
import platform
import re
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from cloakctl.contract.secrets import scrub_url
from cloakctl.engines.install import download
from cloakctl.engines.install.download import SecondsLeft
from registry.errors import BadFormat, Network, NotFound, Unsupported

_GITHUB_API = "https://api.github.com"
_LIGHTPANDA = "lightpanda>=1.0.2"
_ELSE = "Install the browser yourself and pass `--browser PATH` to `open`, or choose another engine."


@dataclass(frozen=True)
class Build:
    archive: Path  # Where it is, or is to be saved.
    programs: tuple[str, ...]  # Patterns for the executable inside it.
    url: str | None = None  # None once it has been fetched.
    sha256: str | None = None
    checked_by: str | None = None  # Who vouches for it, where a digest is published.
    needs_digest: bool = False


def _system() -> tuple[bool, bool]:
    """Whether it is macOS, and whether it is ARM."""
    machine = platform.machine().lower()
    if sys.platform not in ("linux", "darwin") or machine not in ("x86_64", "amd64", "aarch64", "arm64"):
        raise Unsupported(f"There are no builds for {sys.platform} on {machine}.", _ELSE)
    return sys.platform == "darwin", machine in ("aarch64", "arm64")


def _from_github(release: str, archive: Path, programs: tuple[str, ...], left: SecondsLeft) -> Build:
    api = os.environ.get("CLOAKCTL_RELEASES_URL") or _GITHUB_API
    listing = download.read_json(f"{api.rstrip('/')}/repos/{release}", left)
    try:
        assets = {asset["name"]: (asset["browser_download_url"], asset.get("digest")) for asset in listing["assets"]}
    except (KeyError, TypeError):
        raise BadFormat("The release server's answer lists no assets.", "Check CLOAKCTL_RELEASES_URL.") from None
    if archive.name not in assets:
        raise NotFound(f"There is no such asset in the release: {archive.name}.", _ELSE, assets=sorted(assets))
    url, digest = assets[archive.name]
    published = found[1].lower() if (found := re.fullmatch(r"sha256:([0-9a-fA-F]{64})", str(digest))) else None
    return Build(archive, programs, str(url), published, published and "the release's digest", needs_digest=True)


def _obscura(stage: Path, left: SecondsLeft) -> Build:
    mac, arm = _system()
    name = f"obscura-{'aarch64' if arm else 'x86_64'}-{'macos' if mac else 'linux'}-stealth.tar.gz"
    return _from_github("h4ckf0r0day/obscura/releases/latest", stage / name, ("obscura",), left)


def _camoufox(stage: Path, left: SecondsLeft) -> Build:
    """The one build that the installed camoufox package was released with."""
    from camoufox.browser_pin import load_pin

    if not (pin := load_pin()):
        raise NotFound("This camoufox package names no browser build.", "Run `python -m camoufox fetch` instead.")
    mac, arm = _system()
    name = f"camoufox-{pin.spec}-{'mac' if mac else 'lin'}.{'arm64' if arm else 'x86_64'}.zip"
    programs = ("camoufox-bin", "Camoufox.app/Contents/MacOS/camoufox")
    return _from_github(f"{pin.repo}/releases/tags/{pin.tag}", stage / name, programs, left)


def fingerprint_model(stage: Path, left: SecondsLeft) -> Build:
    """The release that the camoufox package pins, with the digest that it pins."""
    from camoufox.fpgen_model import PIN

    release = _from_github(f"{PIN['repo']}/releases/tags/{PIN['tag']}", stage / PIN["asset"], (), left)
    return replace(release, sha256=PIN["sha256"])


def _chromium(stage: Path, left: SecondsLeft) -> Build:
    """Playwright knows which build suits this system. It publishes no digests."""
    plan = _run_module(["playwright", "install", "--dry-run", "--no-shell", "chromium"], left)
    if not (found := re.search(r"Download url:\s*(\S+/(chrom[\w.-]+\.zip))", plan.stdout)):
        raise NotFound("Playwright has no Chromium for this system.", "Install your distribution's `chromium` package.")
    return Build(stage / found[2], ("chrome-linux*/chrome", "chrome-mac*/*.app/Contents/MacOS/*"), found[1])


def _lightpanda(stage: Path, left: SecondsLeft) -> Build:
    """Its makers ship it in a wheel. pip picks the one for this system, honours mirrors and checks the digest."""
    flags = ["--no-deps", "--only-binary=:all:", "--no-cache-dir", "--no-input", "--disable-pip-version-check"]
    done = _run_module(["pip", "download", *flags, "--retries=2", f"--dest={stage}", _LIGHTPANDA], left, shows=True)
    if not done.returncode:
        return Build(next(stage.glob("*.whl")), ("lightpanda/lightpanda",), checked_by="pip, against the package index")
    if "DO NOT MATCH THE HASHES" in done.stderr:
        raise BadFormat("Digest mismatch: the wheel is not the one that the package index lists.", "Run it again.")
    if "Retrying" in done.stderr:
        raise download.offline("the package index", "pip could not connect")
    if "No matching distribution" in done.stderr:
        raise NotFound(
            "There is no such asset: pip's index has no Lightpanda for this system. On Linux it needs glibc 2.35.",
            _ELSE,
        )
    stderr_tail = done.stderr.strip().rpartition("\n")[2]
    raise Network(
        f"pip could not fetch Lightpanda: {scrub_url(stderr_tail)}", "Check pip's settings, and run it again."
    )


def _run_module(argv: list[str], left: SecondsLeft, shows: bool = False) -> subprocess.CompletedProcess[str]:
    """With `shows`, a terminal gets its progress. -P keeps the caller's folder from shadowing the module."""
    output = sys.stderr if shows and sys.stderr.isatty() else subprocess.PIPE
    try:
        return subprocess.run(
            [sys.executable, "-P", "-m", *argv],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            timeout=left(),
        )
    except subprocess.TimeoutExpired:
        raise download.out_of_time() from None


SOURCES: dict[str, Callable[[Path, SecondsLeft], Build]] = {
    "chromium": _chromium,
    "obscura": _obscura,
    "lightpanda": _lightpanda,
    "camoufox": _camoufox,
}
