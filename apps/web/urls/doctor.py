"""The set-up page's checks."""

from django.urls import URLPattern

urlpatterns: list[URLPattern] = []
