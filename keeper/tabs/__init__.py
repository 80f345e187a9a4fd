"""The profile's tabs, which outlive both their pages and the keeper."""
