"""The built-in workflows. They are read as source, like saved ones."""
