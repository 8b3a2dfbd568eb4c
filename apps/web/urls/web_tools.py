"""Turning web search and fetch on and off."""

from django.urls import URLPattern

urlpatterns: list[URLPattern] = []
