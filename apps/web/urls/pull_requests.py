"""A conversation's pull request."""

from django.urls import URLPattern, path

from apps.web.views import pull_requests

urlpatterns: list[URLPattern] = [
    path("", pull_requests.form, name="pull_request"),
    path("push/", pull_requests.push, name="push_to_request"),
    path("card/", pull_requests.card, name="pull_request_card"),
    path("feedback/", pull_requests.hand_over, name="hand_over_feedback"),
    path("proposal/", pull_requests.follow_proposal, name="follow_proposal"),
]
