from django.conf import settings
from django.contrib import admin
from django.contrib.auth.decorators import login_not_required
from django.urls import include, path
from django.views.generic import RedirectView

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
if settings.AGENTCHAT_OIDC_ISSUER:
    # The admin's own login page asks for a password, which an administrator may not have.
    _to_login = RedirectView.as_view(pattern_name="login", query_string=True)
    urlpatterns.insert(0, path("admin/login/", login_not_required(_to_login)))
if settings.DEMO:
    urlpatterns.append(path("demo/", include("apps.demo.urls")))

handler400 = "apps.web.views.system.bad_request"
handler404 = "apps.web.views.system.not_found"
