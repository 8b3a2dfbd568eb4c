"""Finding and replacing the placeholders in a call's arguments. A mark is one occurrence."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from apps.contexts.models import Json
from apps.plans.placeholders import schemas, shell, value_rules
from apps.plans.placeholders.value_rules import Rule
from apps.tools import SIGNATURES
from apps.tools.base import Location, ToolError

MARK = re.compile(r"\{\{ {0,3}PLACEHOLDER_([^{}\n]{1,100}?) {0,3}\}\}")
PROSE = ""
"""The tool name used for a step's own text: its action, writes and commands."""

# A file can contain text that looks like a placeholder, and these arguments must match it.
# An argument within a list's items is named as `list.argument`. No placeholder can stand for a
# whole edit, since that includes its `old_text`.
_LITERAL = {
    ("update_file", "old_text"),
    ("update_file", "edits"),
    ("update_file", "edits.old_text"),
    ("search", "pattern"),
}
_MAY_BE_LITERAL = {
    ("create_file", "content"),
    ("update_file", "new_text"),
    ("update_file", "edits.new_text"),
    (PROSE, "action"),
}
_SHELL = {("execute_command", "command"), (PROSE, "commands")}
_GLOBS = {(PROSE, "writes")}
_TEXT: Json = {"type": "string"}


@dataclass(frozen=True)
class Use:
    """One occurrence of a placeholder."""

    name: str
    written: str
    location: Location
    """The argument that holds it. For a placeholder that stands for a list's items, the list."""
    schema: Json
    whole: bool
    """True if it is the whole value, and false if it is part of a string."""
    keepable: bool
    rule: Rule = value_rules.anything
    """Checks a value that goes into a command or a glob."""


Replace = Callable[[Use], object]


def lacks_values(tool: str, arguments: Json) -> bool:
    return any(_places_with_marks(tool, arguments))


def only_in_content(tool: str, arguments: Json) -> bool:
    """Whether each of the call's placeholders could be text that a file is meant to hold."""
    return all(_is(_MAY_BE_LITERAL, tool, at) for at in _places_with_marks(tool, arguments))


def allowed_at(tool: str, at: Location) -> bool:
    """Whether a mark in the text at this place in a call is a placeholder, and not literal."""
    only_talks = tool in SIGNATURES and not SIGNATURES[tool].permissions
    return not only_talks and not _is(_LITERAL, tool, at)


def _places_with_marks(tool: str, node: object, at: Location = ()) -> Iterator[Location]:
    match node:
        case dict():
            for name, value in node.items():
                yield from _places_with_marks(tool, [name, value], (*at, name))
        case list():
            for index, item in enumerate(node):
                yield from _places_with_marks(tool, item, (*at, index))
        case str() if MARK.search(node) and allowed_at(tool, at):
            yield at


def _is(places: set[tuple[str, str]], tool: str, at: Location) -> bool:
    return (tool, ".".join(part for part in at if isinstance(part, str))) in places


def uses(tool: str, arguments: Json, schema: Json) -> list[Use]:
    """List a call's placeholders. Raise ToolError for one where no value would be safe."""
    found = []

    def note(use: Use) -> str:
        found.append(use)
        return use.written

    replaced(tool, arguments, schema, note)
    return found


def replaced(tool: str, arguments: Json, schema: Json, replace: Replace) -> Json:
    """Replace each placeholder in one pass, so that a value is never taken for a placeholder."""
    return dict(_Walk(tool, replace).visit(arguments, schema, ()))


@dataclass(frozen=True)
class _Walk:
    tool: str
    replace: Replace

    def visit(self, node: Any, schema: Json, at: Location) -> Any:
        schema = schemas.resolved(schema)
        match node:
            case dict() if any(map(MARK.search, node)):
                raise ToolError(
                    "a placeholder stands for a value, and can't be an argument's name."
                )
            case dict():
                return {
                    key: self.visit(value, schemas.of_member(schema, key), (*at, key))
                    for key, value in node.items()
                }
            case list():
                return list(self._items(node, schema, at))
            case str() if not _is(_LITERAL, self.tool, at):
                return self._text(node, schema, at)
        return node

    def _items(self, items: list[Any], schema: Json, at: Location) -> Iterator[Any]:
        """A list's only placeholder, or any in a list of addresses, can become several items."""
        many = len(items) == 1 or schemas.kind(schema) == "addresses"
        for index, item in enumerate(items):
            mark = MARK.fullmatch(item) if isinstance(item, str) else None
            if mark and many and schema.get("type") == "array" and allowed_at(self.tool, at):
                value = self.replace(self._whole(mark, schema, at))
                yield from value if isinstance(value, list) else [value]
            else:
                yield self.visit(item, schemas.of_item(schema), (*at, index))

    def _text(self, text: str, schema: Json, at: Location) -> object:
        def part(mark: re.Match[str], rule: Rule = value_rules.anything) -> str:
            keepable = _is(_MAY_BE_LITERAL, self.tool, at)
            return str(self.replace(Use(mark[1], mark[0], at, _TEXT, False, keepable, rule)))

        if not (marks := list(MARK.finditer(text))):
            return text
        if _is(_SHELL, self.tool, at):
            return shell.filled(text, marks, part)
        if _is(_GLOBS, self.tool, at):
            rule = value_rules.in_braces if "{" in MARK.sub("", text) else value_rules.in_writes
            return MARK.sub(lambda mark: part(mark, rule), text)
        if marks[0][0] == text and self.tool != PROSE:
            return self.replace(self._whole(marks[0], schema, at))
        return MARK.sub(part, text)

    def _whole(self, mark: re.Match[str], schema: Json, at: Location) -> Use:
        return Use(mark[1], mark[0], at, schema, True, _is(_MAY_BE_LITERAL, self.tool, at))
