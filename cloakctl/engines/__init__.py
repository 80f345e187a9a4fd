"""Which engines exist, and whether this machine can run them."""
