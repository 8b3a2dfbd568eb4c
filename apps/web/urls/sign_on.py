"""Single sign-on. While it is off there are no routes, and so templates show no buttons."""

from django.conf import settings
from django.urls import URLPattern, path

urlpatterns: list[URLPattern] = []
if settings.AGENTCHAT_OIDC_ISSUER:
    from apps.web.views import sign_on

    urlpatterns += [
        path("", sign_on.start, name="sign_on"),
        path("link/", sign_on.link, name="link_sign_on"),
        path("callback/", sign_on.callback, name="sign_on_callback"),
    ]
