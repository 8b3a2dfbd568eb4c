"""A conversation's pull request."""

from django.urls import URLPattern

urlpatterns: list[URLPattern] = []
