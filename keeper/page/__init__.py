"""Snapshots, refs and actions, the same on every driver."""
