"""Workflows: trusted Python that composes verbs, run in a process of its own."""
