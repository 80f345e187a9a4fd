"""Work on text that a page or a caller controls, in a process that can be killed."""
