"""The process that keeps one profile's browser alive."""

import registry.compat  # noqa: F401
