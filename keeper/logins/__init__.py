"""Keeps the journal level with the browser, and a new browser level with the journal."""
