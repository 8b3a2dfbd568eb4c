"""A template as a JSON file. Raise VERSION with any change that an older release would misread."""

import json
import re

from apps.contexts.models import Json
from apps.errors import Refusal, TooLarge
from apps.saved_plans import checks
from apps.saved_plans.models import Template
from apps.text import json_files

FORMAT = "agentchat-template"
VERSION = 1
MAX_MB = 2
MAX_BYTES = MAX_MB * 2**20


def dump(template: Template) -> bytes:
    """Return the file's bytes. They don't name the owner."""
    plan = json.loads(template.proposal_json)
    data = {"format": FORMAT, "version": VERSION, "name": template.name, "plan": plan}
    return f"{json.dumps(data, ensure_ascii=False, indent=2)}\n".encode()


def load(content: bytes) -> Template:
    """Return a template that has no owner yet."""
    if len(content) > MAX_BYTES:
        raise TooLarge(f"The file is larger than {MAX_MB} MB, the limit for a template.")
    data = json_files.parse(content, "The file", _without_repeats)
    if not (isinstance(data, dict) and data.get("format") == FORMAT):
        raise Refusal(f'The file is not a template: it lacks "format": "{FORMAT}".')
    if not (version := re.fullmatch(r"([1-9][0-9]{0,8})(\.0)?", str(data.get("version")))):
        raise Refusal(f"The file needs a “version”, as a whole number such as {VERSION}.")
    if int(version[1]) > VERSION:
        raise Refusal(
            f"The file has a later format than version {VERSION}, which this agentchat reads. "
            "Upgrade agentchat."
        )
    if not isinstance(name := data.get("name"), str):
        raise Refusal("The file needs a “name”, as text.")
    if not isinstance(plan := data.get("plan"), dict):
        raise Refusal("The file needs a “plan”, as an object with a goal and steps.")
    return Template(name=checks.name(name), proposal_json=checks.as_stored(checks.proposal(plan)))


def _without_repeats(pairs: json_files.Pairs) -> Json:
    """Refuse a repeated key: a person would read the first value, and the last would run."""
    found: Json = {}
    for key, value in pairs:
        if key in found:
            raise Refusal(f"The file has the key {key[:100]!a} twice in one object. Keep one.")
        found[key] = value
    return found
