"""The variables that the MCP server needs, and that some harnesses strip unless their config names them."""

import os

# Not CLOAKCTL_SERVER or CLOAKCTL_TOKEN: the server that a harness starts works on this machine.
PASSED_ON = (
    *("DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"),
    *("XDG_CONFIG_HOME", "XDG_CACHE_HOME", "CREDENTIALS_DIRECTORY", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *("PLAYWRIGHT_BROWSERS_PATH", "CHROME_DEVEL_SANDBOX"),
    *("CLOAKCTL_HOME", "CLOAKCTL_KEY_FILE", "CLOAKCTL_BROWSER", "CLOAKCTL_ENGINE", "CLOAKCTL_CDP_URL"),
    *("CLOAKCTL_MIN_MEM_MB", "CLOAKCTL_OWNER", "CLOAKCTL_PROBE_URL", "CLOAKCTL_PUBLIC_URL", "CLOAKCTL_HANDOFF_PORT"),
)


def reference(name: str) -> str:
    return f"${{{name}}}"


def drop_unresolved() -> None:
    """For a variable that is not set, hermes passes the reference itself, and Gemini an empty value."""
    for name in PASSED_ON:
        if os.environ.get(name) in ("", reference(name)):
            del os.environ[name]
