"""What a verb, a call and a browser are. Nothing here starts a process."""
