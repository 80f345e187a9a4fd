"""`cloakctl demo`: a small sign-in site, and the commands that are played against it."""
