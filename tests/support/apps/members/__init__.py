"""A Django project that is django-allauth and one page behind it."""
