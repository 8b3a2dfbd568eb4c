from apps.metrics.admin import audit, contexts, dashboard, plans, runs, templates

__all__ = ["audit", "contexts", "dashboard", "plans", "runs", "templates"]
