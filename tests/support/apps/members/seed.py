"""Create the database: `python -m members.seed USER PASSWORD`."""

import sys

import django
from django.contrib.auth import get_user_model
from django.core.management import call_command

django.setup()
call_command("migrate", verbosity=0)
get_user_model().objects.create_user(sys.argv[1], password=sys.argv[2])
