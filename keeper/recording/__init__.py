"""HAR files, screencasts and traces: what is recorded between a `start` and a `stop`."""
