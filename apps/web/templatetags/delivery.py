from django import template

from apps.contexts.models import Context
from apps.delivery import targets
from apps.errors import Refusal

register = template.Library()


@register.filter
def can_be_applied(context: Context) -> bool:
    try:
        targets.target(context.owner, context)
    except Refusal:
        return False
    return True
