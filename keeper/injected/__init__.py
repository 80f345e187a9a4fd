"""The JavaScript that runs in pages."""
