from apps.metrics.admin import contexts, dashboard, plans, runs

__all__ = ["contexts", "dashboard", "plans", "runs"]
