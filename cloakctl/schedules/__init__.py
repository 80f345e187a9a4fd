"""Unattended runs. A schedule is a file, and a tick starts a process for each one that is due."""
