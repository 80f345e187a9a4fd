"""Captures the browser's cookies and storage in the journal, and restores them to a new browser."""

from registry.compat import keep_released_names

keep_released_names(__name__)
