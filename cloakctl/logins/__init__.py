"""Bringing a login in, proving that it works, and taking it out again."""
