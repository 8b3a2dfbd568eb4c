"""Turning web search and fetch on and off."""

from django.urls import path

from apps.web.views import web_tools

urlpatterns = [path("", web_tools.allow, name="allow_web_tools")]
