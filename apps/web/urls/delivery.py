"""The ways out of a conversation, and Update from source."""

from django.urls import path

from apps.web.views import delivery

urlpatterns = [
    path("patch/", delivery.patch, name="download_patch"),
    path("zip/", delivery.archive, name="download_zip"),
    path("push/", delivery.push, name="push"),
    path("push/commits/", delivery.commits, name="commits_to_push"),
    path("source/", delivery.source, name="source"),
    path("source/update/", delivery.update, name="update_from_source"),
    path("source/conflicts/", delivery.hand_over_conflicts, name="hand_over_conflicts"),
    path("apply/", delivery.apply, name="apply"),
]
