from django.conf import settings
from django.contrib import admin
from django.urls import include, path

from apps.api.root import api
from apps.metrics.prometheus import metrics
from apps.workers.views import readyz

admin.site.site_header = admin.site.site_title = "agentchat"

urlpatterns = [
    path("admin/", admin.site.urls),
    path("v1/", api.urls),
    path("metrics", metrics),
    path("readyz", readyz),
    path("contexts/<uuid:context_id>/", include("apps.replays.views")),
    path("", include("apps.web.urls")),
]
if settings.DEMO:
    urlpatterns.append(path("demo/", include("apps.demo.urls")))

handler400 = "apps.web.views.system.bad_request"
handler404 = "apps.web.views.system.not_found"
