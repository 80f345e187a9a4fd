"""Reaching a profile's keeper, and starting or ending it."""
