"""A Django project whose admin uses autocomplete, a two-list chooser, inlines, a date and a file."""
