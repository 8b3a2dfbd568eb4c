from django import template

from apps.inbox import items

register = template.Library()
register.simple_tag(items.count, name="inbox_count")
