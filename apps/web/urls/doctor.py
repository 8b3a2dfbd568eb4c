"""The set-up page's checks."""

from django.urls import URLPattern, path

from apps.web.views import doctor

urlpatterns: list[URLPattern] = [path("", doctor.checks, name="doctor")]
