"""Schedules, the timer that runs them, and notifications."""
