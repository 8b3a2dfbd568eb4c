"""The templates that come with agentchat: the JSON files in this folder."""

from functools import cache
from importlib.resources import files as resources
from uuid import NAMESPACE_URL, UUID, uuid5

from apps.saved_plans import files
from apps.saved_plans.models import Template


@cache
def by_id() -> dict[UUID, Template]:
    """An id comes from the file's name, so it is the same on every server."""
    found = {}
    for path in sorted(resources(__name__).iterdir(), key=lambda path: path.name):
        if path.name.endswith(".json"):
            template = files.load(path.read_bytes())
            template.id = uuid5(NAMESPACE_URL, f"{files.FORMAT}:{path.name}")
            found[template.id] = template
    return found
