"""Camoufox, started by Playwright."""

from keeper.engines.camoufox.launch import start

__all__ = ["start"]
