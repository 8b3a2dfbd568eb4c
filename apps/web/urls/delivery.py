"""The ways out of a conversation, and Update from source."""

from django.urls import path

from apps.web.views import delivery

urlpatterns = [
    path("patch/", delivery.patch, name="download_patch"),
    path("zip/", delivery.archive, name="download_zip"),
    path("push/", delivery.push, name="push"),
    path("apply/", delivery.apply, name="apply"),
]
