"""The driver for an engine that has no CDP, on Playwright."""
