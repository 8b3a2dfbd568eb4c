from apps.runs.models import ModelCall


class Dashboard(ModelCall):
    """It has no rows of its own. It gives the dashboard a place in the admin, and a permission."""

    class Meta:
        proxy = True
        default_permissions = ["view"]
        verbose_name_plural = "dashboard"
