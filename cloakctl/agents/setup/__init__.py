"""`cloakctl setup`."""
