"""`dashboard`, and the hidden verbs that its page reads. Being hidden, they leave no line in the audit trail."""
