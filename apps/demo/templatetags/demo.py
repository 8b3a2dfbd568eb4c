from django import template
from django.utils.safestring import SafeString

from apps.contexts.models import Context
from apps.demo import tour

register = template.Library()


@register.inclusion_tag("demo/guide.html")
def guide(context: Context) -> dict[str, object]:
    passed, hint = tour.position(context)
    values = {"context": context, "stops": list(tour.STOPS), "passed": passed, "hint": hint}
    return values | {"meeting_day": None if hint else tour.meeting_day(context)}


@register.simple_tag(takes_context=True)
def overridden(context: template.Context) -> SafeString:
    """Draw the template that this one hides. It is `block.super` for one that has no block."""
    this = context.render_context.template
    assert this and this.name, "only a template from a file can hide another"
    hidden, _ = this.engine.find_template(this.name, skip=[this.origin])
    return hidden.render(context)
