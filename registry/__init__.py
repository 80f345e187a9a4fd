"""What cloakctl keeps on disk, and the errors that every package raises."""

from registry import compat  # noqa: F401
