"""Signing in with the vault's entries and no model: see what a page asks for, answer it, and look again."""
