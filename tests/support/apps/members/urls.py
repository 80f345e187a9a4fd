from django.contrib.auth.decorators import login_required
from django.http import HttpResponse
from django.urls import include, path
from django.utils.html import format_html


@login_required
def home(request):
    return HttpResponse(format_html("<title>Members</title><h1>Signed in as {}</h1>", request.user))


urlpatterns = [path("", home), path("accounts/", include("allauth.urls"))]
