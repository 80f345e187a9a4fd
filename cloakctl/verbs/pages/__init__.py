"""Verbs on a page."""
