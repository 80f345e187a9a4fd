"""Captures the browser's cookies and storage in the journal, and restores them to a new browser."""
