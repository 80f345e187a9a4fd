"""Token-guarded loopback doors to a live browser."""

import registry.compat  # noqa: F401
