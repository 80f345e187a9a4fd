"""Token-guarded loopback doors to a live browser."""
