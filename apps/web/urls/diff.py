"""The page that shows a conversation's whole change."""

from django.urls import path

from apps.web.views import diff

urlpatterns = [
    path("", diff.page, name="diff"),
    path("lines/", diff.part, name="diff_lines"),
    path("version/", diff.version, name="diff_version"),
    path("revert/", diff.revert, name="revert"),
    path("comments/", diff.send, name="send_comments"),
]
