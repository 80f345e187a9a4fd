"""Where the time of one action goes."""
