"""What is particular to Obscura."""

from registry.compat import keep_released_names

keep_released_names(__name__)
