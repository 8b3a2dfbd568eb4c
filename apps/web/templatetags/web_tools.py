"""Web search and fetch: the state of their switch, and the host beside a cited page's title."""

from django import template

from apps.installation import web_tools
from apps.llm import web

register = template.Library()
register.simple_tag(web_tools.available, name="available_web_tools")
register.simple_tag(web_tools.are_on, name="web_tools_are_on")
register.filter(web.host_of)
