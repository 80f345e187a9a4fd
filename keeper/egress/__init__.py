"""The proxy that all of the browser's traffic passes, which enforces the network policy."""
