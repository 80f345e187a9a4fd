"""The server behind `cloakctl serve`."""
