"""The cookies of the user's own browsers. Their files are only ever copied, so they may be running."""
