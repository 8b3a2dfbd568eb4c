"""The page that shows a conversation's whole change."""

from django.urls import URLPattern

urlpatterns: list[URLPattern] = []
