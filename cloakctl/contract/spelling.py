"""Suggestions for a name that was mistyped."""

from collections.abc import Iterable


def did_you_mean(given: str, known: Iterable[str]) -> str:
    """A sentence for a hint, or nothing if no name is close."""
    import difflib  # Only a failing command waits for it.

    near = difflib.get_close_matches(given, list(known), 1)
    return f"Did you mean {near[0]}?" if near else ""
