"""Replays: on redesigned pages, in real apps that have changed, and under kills."""
