"""What to do when the system denies Chromium its sandbox. cloakctl never answers that by turning it off."""

import contextlib
import os
import re
import shlex
import zlib
from pathlib import Path

_RESTRICTION = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_CHROMES_HELPER = "/opt/google/chrome/chrome-sandbox"
_OWN_HELPER = "/usr/local/sbin/chrome-devel-sandbox"
_HELPER_DENIED = "Failed to move to new namespace"  # The setuid helper is there, and even it may not.
_DENIED = re.compile(rf".*(No usable sandbox|SUID sandbox helper|setuid sandbox is not|{_HELPER_DENIED}).*")
_INSTALLED_BUILD = re.compile(r"(?<=/engines/chromium/build-)[^/]+")


def denial_in(stderr: str) -> str | None:
    """The line that says so. A stack trace may follow it."""
    return found[0] if (found := _DENIED.search(stderr)) else None


def remedy(binary: str, denial: str) -> str:
    if _HELPER_DENIED in denial:
        return (
            "This container or chroot denies the browser the namespaces of its sandbox. Give a container a seccomp"
            " profile that allows them. If it is itself the sandbox, set CHROMIUM_NO_SANDBOX=1 in cloakctl's image,"
            " or elsewhere pass --browser-arg=--no-sandbox to `open`."
        )
    program = Path(os.path.realpath(binary))
    steps = ["This system denies the browser its sandbox."]
    if "AppArmor" in denial or _is_restricted():
        steps.append(f"On Ubuntu 23.10 and later, give it an AppArmor profile: `{_apparmor_command(program)}`.")
    else:
        steps.append("Allow user namespaces, or install the `chromium-sandbox` package.")
    if helper := _helper_command(program):
        steps.append(f"Or use a setuid helper: `{helper}`.")
    steps.append("Only in a container that is itself the sandbox, pass --browser-arg=--no-sandbox to `open`.")
    return " ".join(steps)


def _is_restricted() -> bool:
    with contextlib.suppress(OSError):
        return _RESTRICTION.read_text().strip() == "1"
    return False


def _apparmor_command(program: Path) -> str:
    """AppArmor goes by the path behind any links. The glob covers the builds of later installs."""
    pattern = _INSTALLED_BUILD.sub("*", re.sub(r'([\\"*?\[\]{}^])', r"\\\1", str(program)))
    name = f"cloakctl-chromium-{zlib.crc32(os.fsencode(pattern)):08x}"
    lines = ("abi <abi/4.0>,", f'profile {name} "{pattern}" flags=(unconfined) {{', "  userns,", "}")
    file = f"/etc/apparmor.d/{name}"
    return f"printf '%s\\n' {shlex.join(lines)} | sudo tee {file} && sudo apparmor_parser -r {file}"


def _helper_command(program: Path) -> str | None:
    """Chromium takes a `chrome-sandbox` beside itself. Failing that, a build that the user owns takes the variable."""
    if (beside := program.with_name("chrome-sandbox")).exists():
        return f"sudo chown root: {shlex.quote(str(beside))} && sudo chmod 4755 {shlex.quote(str(beside))}"
    if program.stat().st_uid != os.getuid():
        return None
    if os.path.exists(_CHROMES_HELPER):
        return f"export CHROME_DEVEL_SANDBOX={_CHROMES_HELPER}"
    if (shipped := program.with_name("chrome_sandbox")).exists():
        install = f"sudo install -o root -m 4755 {shlex.quote(str(shipped))} {_OWN_HELPER}"
        return f"{install} && export CHROME_DEVEL_SANDBOX={_OWN_HELPER}"
    return None
