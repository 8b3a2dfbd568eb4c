from apps.plans.models.corrections import Correction
from apps.plans.models.plans import Plan, Rehearsal, Start
from apps.plans.models.reviews import Comment, Review
from apps.plans.models.steps import Step

__all__ = [
    "Comment",
    "Correction",
    "Plan",
    "Rehearsal",
    "Review",
    "Start",
    "Step",
]
