"""Enforcing a write policy. None of this is loaded for a profile that has none."""
