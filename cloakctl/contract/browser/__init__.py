"""What verbs are written against. The keeper implements it, once for each driver."""
