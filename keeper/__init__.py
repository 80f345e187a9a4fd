"""The process that keeps one profile's browser alive."""
