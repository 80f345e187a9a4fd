"""Skills: verbs that were recorded or written down, and are replayed as they are."""
