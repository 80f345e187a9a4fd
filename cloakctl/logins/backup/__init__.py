"""A profile as one encrypted file: a gzipped tar inside age. docs/formats.md has the layout."""
