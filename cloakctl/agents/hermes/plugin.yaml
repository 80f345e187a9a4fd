name: browser-cloakctl
version: 1.0.0
description: Runs hermes's browser tools in a cloakctl profile, which keeps its logins between tasks.
kind: backend
provides_browser_providers:
  - cloakctl
