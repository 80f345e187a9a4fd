from django.db import models


class Named(models.Model):
    name = models.CharField(max_length=100, unique=True)

    class Meta:
        abstract = True
        ordering = ("name",)

    def __str__(self):
        return self.name


class Publisher(Named):
    pass


class Author(Named):
    pass


class Book(models.Model):
    title = models.CharField(max_length=200, unique=True)
    publisher = models.ForeignKey(Publisher, on_delete=models.PROTECT)
    authors = models.ManyToManyField(Author, blank=True)
    binding = models.CharField(
        max_length=10, choices={"paper": "Paperback", "hard": "Hardback", "ebook": "E-book"}, default="paper"
    )
    published = models.DateField(null=True, blank=True)
    price = models.DecimalField(max_digits=6, decimal_places=2, null=True, blank=True)
    in_stock = models.BooleanField(default=False)
    summary = models.TextField(blank=True)
    sample = models.FileField(upload_to="samples", blank=True)

    def __str__(self):
        return self.title


class Chapter(models.Model):
    book = models.ForeignKey(Book, on_delete=models.CASCADE)
    heading = models.CharField(max_length=200)
    pages = models.PositiveIntegerField()

    def __str__(self):
        return self.heading
