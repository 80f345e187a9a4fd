"""Create the database: `python -m bookshop.seed USER PASSWORD`."""

import datetime
import sys

import django
from django.apps import apps
from django.contrib.auth import get_user_model
from django.core.management import call_command

# More publishers than the 20 that the autocomplete lists before it is searched or scrolled.
PUBLISHERS = [
    f"{place} {kind}"
    for place in ("Alder", "Birch", "Cedar", "Elm", "Hazel", "Larch", "Maple", "Rowan", "Willow", "Yew")
    for kind in ("Books", "House", "Press")
]
AUTHORS = ["Anne Brontë", "Charlotte Brontë", "Emily Brontë", "George Eliot", "Jane Austen", "Mary Shelley"]
BOOKS = {"Emma": "Jane Austen", "Frankenstein": "Mary Shelley", "Middlemarch": "George Eliot"}

django.setup()
call_command("migrate", run_syncdb=True, verbosity=0)
get_user_model().objects.create_superuser(sys.argv[1], password=sys.argv[2])
Publisher, Author, Book = (apps.get_model("bookshop", name) for name in ("Publisher", "Author", "Book"))
publishers = Publisher.objects.bulk_create(Publisher(name=name) for name in PUBLISHERS)
Author.objects.bulk_create(Author(name=name) for name in AUTHORS)
for publisher, (title, author) in zip(publishers, BOOKS.items(), strict=False):
    book = Book.objects.create(title=title, publisher=publisher, published=datetime.date(2020, 1, 15))
    book.authors.add(Author.objects.get(name=author))
