"""Verbs for the login itself."""
