from apps.metrics.admin import contexts, plans, runs, team

__all__ = ["contexts", "plans", "runs", "team"]
