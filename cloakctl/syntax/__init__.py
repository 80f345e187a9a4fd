"""Command lines in, and text out."""
