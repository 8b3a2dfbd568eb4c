from apps.plans.models.plans import Plan, Start, Step
from apps.plans.models.reviews import Comment, Review

__all__ = ["Comment", "Plan", "Review", "Start", "Step"]
