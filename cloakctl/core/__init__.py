"""Verb declarations, and the dispatcher that every door calls."""
