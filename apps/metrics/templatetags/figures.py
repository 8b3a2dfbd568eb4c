from django import template

from apps.metrics import formats

register = template.Library()
register.filter("span", formats.span)
register.filter("percent", formats.percent)
register.filter("readable", formats.readable)
