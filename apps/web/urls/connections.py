"""A user's connections to providers."""

from django.urls import path

from apps.web.views import connections

urlpatterns = [
    path("", connections.page, name="connections"),
    path("<int:provider_id>/connect/", connections.connect, name="connect_provider"),
    path("<int:provider_id>/oauth/<slug:issuer>/", connections.callback, name="provider_callback"),
    path("<int:provider_id>/refresh/", connections.refresh, name="refresh_provider"),
    path("<int:provider_id>/disconnect/", connections.disconnect, name="disconnect_provider"),
]
