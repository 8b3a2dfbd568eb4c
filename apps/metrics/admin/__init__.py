from apps.metrics.admin import audit, contexts, dashboard, plans, runs

__all__ = ["audit", "contexts", "dashboard", "plans", "runs"]
