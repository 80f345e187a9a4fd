"""The caller's side of `--server`."""
