"""Downloading an engine: stage it, verify it, run it once, and only then swap it in."""
