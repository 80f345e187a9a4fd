from django.contrib import admin

from .models import Author, Book, Chapter, Publisher

admin.site.register([Author, Publisher], search_fields=("name",))


class ChapterInline(admin.TabularInline):
    model = Chapter
    extra = 1


@admin.register(Book)
class BookAdmin(admin.ModelAdmin):
    list_display = ("title", "publisher", "binding", "published", "in_stock")
    list_filter = ("binding", "in_stock")
    search_fields = ("title",)
    autocomplete_fields = ("publisher",)
    filter_horizontal = ("authors",)
    inlines = (ChapterInline,)
    actions = ("restock",)

    @admin.action(description="Mark selected books as in stock")
    def restock(self, request, books):
        self.message_user(request, f"Restocked {books.update(in_stock=True)}.")
