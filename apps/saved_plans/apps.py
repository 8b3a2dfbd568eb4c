from django.apps import AppConfig


class SavedPlansConfig(AppConfig):
    name = "apps.saved_plans"
    verbose_name = "Saved plans"
