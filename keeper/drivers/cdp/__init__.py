"""The Chrome DevTools Protocol driver."""
