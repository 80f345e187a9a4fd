"""The dashboard: a page of static files, and the server through which it calls verbs."""
