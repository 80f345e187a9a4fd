"""Lets outside clients (guests) and the live view use a running browser, through a loopback port with tokens."""

import registry.compat  # noqa: F401
