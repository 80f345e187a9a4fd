"""A hermes-agent plugin. It runs in hermes's interpreter, so it reaches cloakctl only as a command."""

from typing import Any


def register(ctx: Any) -> None:
    from .provider import CloakctlProvider

    ctx.register_browser_provider(CloakctlProvider())
